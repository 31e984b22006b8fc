"""Changes in the releases after those in `measured`, from Kubernetes' sources. The lists may lack entries."""

NEWEST = 37

# The keys are minor versions. +name adds a flag or gate, -name removes one, and Name=value locks a gate.
FLAGS = {
    35: "-pod-infra-container-image",
    36: "",
    37: """
        -application-metrics-count-limit -boot-id-file -container-hints -containerd -containerd-namespace
        -enable-load-reader -event-storage-age-limit -event-storage-event-limit -global-housekeeping-interval
        -log-cadvisor-usage -machine-id-file -storage-driver-buffer-duration -storage-driver-db -storage-driver-host
        -storage-driver-password -storage-driver-secure -storage-driver-table -storage-driver-user
    """,
}
GATES = {
    35: """
        +AuthorizePodWebsocketUpgradeCreatePermission +CRDObservedGenerationTracking +CSIServiceAccountTokenSecrets
        +ChangeContainerStatusOnKubeletRestart +CloudControllerManagerWatchBasedRoutesReconciliation
        +ConstrainedImpersonation +DRADeviceTaintRules +GangScheduling +GenericWorkload +ImageVolumeWithDigest
        +InOrderInformersBatchProcess +InPlacePodLevelResourcesVerticalScaling +MutablePVNodeAffinity
        +MutablePodResourcesForSuspendedJobs +MutableSchedulingDirectivesForSuspendedJobs +NodeDeclaredFeatures
        +OpportunisticBatching +RestartAllContainersOnContainerExits +StructuredAuthenticationConfigurationJWKSMetrics
        +TaintTolerationComparisonOperators +UserNamespacesHostNetworkSupport +VolumeLimitScaling
        -SizeMemoryBackedVolumes
        AggregatedDiscoveryRemoveBetaType=true AllowOverwriteTerminationGracePeriodSeconds=false
        DisableAllocatorDualWrite=true DynamicResourceAllocation=true ExecProbeTimeout=true ImageMaximumGCAge=true
        InPlacePodVerticalScaling=true JobManagedBy=true PodObservedGenerationTracking=true
        PreferSameTrafficDistribution=true SupplementalGroupsPolicy=true SystemdWatchdog=true
    """,
    # Some of these removals came with 1.35 already; the source does not say which.
    36: """
        +AtomicFIFO
        -AllowServiceLBStatusOnNonLB -CSIMigrationPortworx -ComponentSLIs -CronJobsScheduledAnnotation
        -LoadBalancerIPMode -PodIndexLabel -StrictCostEnforcementForVAP -StrictCostEnforcementForWebhooks
        -StatefulSetAutoDeletePVC -UserNamespacesPodSecurityStandards
        CSIServiceAccountTokenSecrets=true VolumeAttributesClass=true
    """,
    37: """
        +DefaultPodSysctls
        -APIServerTracing -BtreeWatchCache -ConsistentListFromCache -OrderedNamespaceDeletion
        -PreventStaticPodAPIReferences -RelaxedDNSSearchValidation -ResilientWatchCacheInitialization -RetryGenerateName
        -SidecarContainers -StreamingCollectionEncodingToJSON -StreamingCollectionEncodingToProtobuf
        DRAPrioritizedList=true HostnameOverride=true
    """,
}

# Gates that came to an older series in a patch release after the measured one.
BACKPORTED = {"OrderedNamespaceDeletion": (1, 31, 5)}
