"""Changes in the releases after those in `measured`, from Kubernetes' sources. The lists may lack entries."""

NEWEST = 36

# The keys are minor versions. +name adds a flag or gate, -name removes one, and Name=value locks a gate.
FLAGS = {
    35: "-pod-infra-container-image",
    36: "",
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
}

# Gates that came to an older series in a patch release after the measured one.
BACKPORTED = {"OrderedNamespaceDeletion": (1, 31, 5)}
