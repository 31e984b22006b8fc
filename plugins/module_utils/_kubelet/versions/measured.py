"""What real kubelets accept, by first and last minor version. Written by tools/kubelet_tables.py."""

NEWEST = 34

FLAGS = {
    (31, 33): """
        cloud-config register-schedulable=bool
    """,
    (31, 34): """
        address allowed-unsafe-sysctls anonymous-auth=bool application-metrics-count-limit=int
        authentication-token-webhook-cache-ttl=duration authentication-token-webhook=bool authorization-mode
        authorization-webhook-cache-authorized-ttl=duration authorization-webhook-cache-unauthorized-ttl=duration
        boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root cgroups-per-qos=bool client-ca-file
        cloud-provider cluster-dns cluster-domain config config-dir container-hints container-log-max-files=int
        container-log-max-size container-runtime-endpoint containerd containerd-namespace contention-profiling=bool
        cpu-cfs-quota-period=duration cpu-cfs-quota=bool cpu-manager-policy cpu-manager-policy-options
        cpu-manager-reconcile-period=duration enable-controller-attach-detach=bool enable-debugging-handlers=bool
        enable-load-reader=bool enable-server=bool enforce-node-allocatable event-burst=int event-qps=int
        event-storage-age-limit event-storage-event-limit eviction-hard eviction-max-pod-grace-period=int
        eviction-minimum-reclaim eviction-pressure-transition-period=duration eviction-soft eviction-soft-grace-period
        exit-on-lock-contention=bool experimental-allocatable-ignore-eviction=bool experimental-mounter-path
        fail-cgroupv1=bool fail-swap-on=bool feature-gates file-check-frequency=duration
        global-housekeeping-interval=duration hairpin-mode healthz-bind-address healthz-port=int help=bool
        hostname-override housekeeping-interval=duration http-check-frequency=duration image-credential-provider-bin-dir
        image-credential-provider-config image-gc-high-threshold=int image-gc-low-threshold=int image-service-endpoint
        kernel-memcg-notification=bool kube-api-burst=int kube-api-content-type kube-api-qps=int kube-reserved
        kube-reserved-cgroup kubeconfig kubelet-cgroups local-storage-capacity-isolation=bool lock-file
        log-cadvisor-usage=bool log-flush-frequency=duration log-json-info-buffer-size log-json-split-stream=bool
        log-text-info-buffer-size log-text-split-stream=bool logging-format machine-id-file
        make-iptables-util-chains=bool manifest-url manifest-url-header max-open-files=int max-pods=int
        maximum-dead-containers-per-container=int maximum-dead-containers=int memory-manager-policy
        minimum-container-ttl-duration=duration minimum-image-ttl-duration=duration node-ip node-labels
        node-status-max-images=int node-status-update-frequency=duration oom-score-adj=int pod-cidr
        pod-infra-container-image pod-manifest-path pod-max-pids=int pods-per-core=int port=int
        protect-kernel-defaults=bool provider-id qos-reserved read-only-port=int register-node=bool register-with-taints
        registry-burst=int registry-qps=int reserved-cpus reserved-memory resolv-conf root-dir rotate-certificates=bool
        rotate-server-certificates=bool runonce=bool runtime-cgroups runtime-request-timeout=duration seccomp-default
        serialize-image-pulls=bool storage-driver-buffer-duration=duration storage-driver-db storage-driver-host
        storage-driver-password storage-driver-secure=bool storage-driver-table storage-driver-user
        streaming-connection-idle-timeout=duration sync-frequency=duration system-cgroups system-reserved
        system-reserved-cgroup tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file
        topology-manager-policy topology-manager-policy-options topology-manager-scope v=int version vmodule
        volume-plugin-dir volume-stats-agg-period=duration
    """,
}

# Name=value is a gate that is locked to that value.
GATES = {
    (31, 31): """
        AllowServiceLBStatusOnNonLB CloudDualStackNodeIPs=true ComponentSLIs CronJobsScheduledAnnotation
        CustomResourceFieldSelectors DRAControlPlaneController HPAContainerMetrics=true KMSv2=true KMSv2KDF=true
        LegacyServiceAccountTokenCleanUp=true LoadBalancerIPMode MemoryManager MinDomainsInPodTopologySpread=true
        NewVolumeManagerReconstruction=true NodeOutOfServiceVolumeDetach=true PodHostIPs=true PodIndexLabel
        RetryGenerateName ServerSideApply=true ServerSideFieldValidation=true ServiceAccountTokenJTI
        ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes
        StableLoadBalancerNodeSet=true StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
        StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration ValidatingAdmissionPolicy=true
        ZeroLimitedNominalConcurrencyShares=true
    """,
    (31, 32): """
        APIListChunking=true AdmissionWebhookMatchConditions=true AggregatedDiscoveryEndpoint=true AnyVolumeDataSource
        AppArmor=true AppArmorFields=true CPUManager=true CPUManagerPolicyOptions CRDValidationRatcheting
        CSIMigrationPortworx DisableCloudProviders=true DisableKubeletCloudCredentialProviders=true
        EfficientWatchResumption=true HonorPVReclaimPolicy JobBackoffLimitPerIndex JobPodFailurePolicy=true
        JobSuccessPolicy KubeProxyDrainingTerminatingNodes=true MatchLabelKeysInPodAffinity NFTablesProxyMode
        NodeInclusionPolicyInPodTopologySpread PDBUnhealthyPodEvictionPolicy=true
        PersistentVolumeLastPhaseTransitionTime=true RecursiveReadOnlyMounts RemainingItemCount=true
        ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers TopologyAwareHints
        VolumeCapacityPriority WatchBookmark=true WatchFromStorageWithoutResourceVersion
    """,
    (31, 33): """
        APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors
        ConsistentListFromCache DevicePluginCDIDevices=true ElasticIndexedJob=true JobPodReplacementPolicy
        KubeletCgroupDriverFromCRI KubeletTracing MultiCIDRServiceAllocator NodeSwap PodDisruptionConditions=true
        PodLifecycleSleepAction RecoverVolumeExpansionFailure RelaxedEnvironmentVariableValidation
        ResilientWatchCacheInitialization SchedulerQueueingHints SeparateTaintEvictionController
        StatefulSetStartOrdinal=true StructuredAuthenticationConfiguration WinDSR WinOverlay
    """,
    (31, 34): """
        APIResponseCompression APIServerIdentity APIServingWithRoutine AllAlpha AllBeta AllowDNSOnlyNodeCSR
        AllowInsecureKubeletCertificateSigningRequests CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions
        CSIVolumeHealth CloudControllerManagerWebhook ClusterTrustBundle ClusterTrustBundleProjection
        ConcurrentWatchObjectDecode ContainerCheckpoint ContextualLogging CoordinatedLeaderElection
        CrossNamespaceVolumeDataSource CustomCPUCFSQuotaPeriod DisableAllocatorDualWrite DisableNodeKubeProxyVersion
        DynamicResourceAllocation EventedPLEG ExecProbeTimeout GracefulNodeShutdown
        GracefulNodeShutdownBasedOnPodPriority HPAScaleToZero ImageMaximumGCAge ImageVolume InPlacePodVerticalScaling
        InTreePluginPortworxUnregister InformerResourceVersion JobManagedBy KMSv1 KubeletInUserNamespace
        KubeletPodResourcesDynamicResources KubeletPodResourcesGet KubeletSeparateDiskGC
        LocalStorageCapacityIsolationFSQuotaMonitoring LogarithmicScaleDown=true LoggingAlphaOptions LoggingBetaOptions
        MatchLabelKeysInPodTopologySpread MaxUnavailableStatefulSet MemoryQoS MutatingAdmissionPolicy NodeLogQuery
        OpenAPIEnums PodAndContainerStatsFromCRI PodDeletionCost PodReadyToStartContainersCondition
        PodSchedulingReadiness=true PortForwardWebsockets ProcMountType QOSReserved ReloadKubeletServerCertificateFile
        ResourceHealthStatus RotateKubeletServerCertificate RuntimeClassInImageCriApi SELinuxMount
        SELinuxMountReadWriteOncePod SeparateCacheWatchRPC StorageNamespaceIndex StorageVersionAPI StorageVersionHash
        StorageVersionMigrator SupplementalGroupsPolicy TopologyManagerPolicyAlphaOptions
        TopologyManagerPolicyBetaOptions TopologyManagerPolicyOptions TranslateStreamCloseWebsocketRequests
        UnauthenticatedHTTP2DOSMitigation UnknownVersionInteroperabilityProxy UserNamespacesPodSecurityStandards
        UserNamespacesSupport VolumeAttributesClass WatchCacheInitializationPostStartHook WatchList WatchListClient
        WindowsHostNetwork
    """,
    (32, 32): """
        BtreeWatchCache
    """,
    (32, 33): """
        OrderedNamespaceDeletion PodLifecycleSleepActionAllowZero RelaxedDNSSearchValidation
    """,
    (32, 34): """
        AllowOverwriteTerminationGracePeriodSeconds AllowServiceLBStatusOnNonLB=false AllowUnsafeMalformedObjectDeletion
        CBORServingAndStorage ClientsAllowCBOR ClientsPreferCBOR ComponentFlagz ComponentSLIs=true ComponentStatusz
        CronJobsScheduledAnnotation=true CustomResourceFieldSelectors=true DRAAdminAccess DRAResourceClaimDeviceStatus
        ExternalServiceAccountTokenSigner InPlacePodVerticalScalingAllocatedStatus
        InPlacePodVerticalScalingExclusiveCPUs KubeletCrashLoopBackOffMax KubeletFineGrainedAuthz
        KubeletRegistrationGetOnExistsOnly LoadBalancerIPMode=true MemoryManager=true PodIndexLabel=true
        PodLevelResources PodLogsQuerySplitStreams RemoteRequestHeaderUID RetryGenerateName=true SELinuxChangePolicy
        SchedulerAsyncPreemption ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI=true
        ServiceAccountTokenNodeBindingValidation=true ServiceAccountTokenPodNodeInfo=true SizeMemoryBackedVolumes=true
        StatefulSetAutoDeletePVC=true StrictCostEnforcementForVAP=true StrictCostEnforcementForWebhooks=true
        StructuredAuthorizationConfiguration=true SystemdWatchdog WindowsCPUAndMemoryAffinity
        WindowsGracefulNodeShutdown
    """,
    (33, 33): """
        LegacySidecarContainers StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf
    """,
    (33, 34): """
        AggregatedDiscoveryRemoveBetaType AllowParsingUserUIDFromCertAuth AnyVolumeDataSource=true BtreeWatchCache=true
        CPUManagerPolicyOptions=true CRDValidationRatcheting=true CSIMigrationPortworx=true ContainerStopSignals
        DRADeviceTaints DRAPartitionableDevices DRAPrioritizedList DeclarativeValidation DeclarativeValidationTakeover
        DeploymentReplicaSetTerminatingReplicas DisableCPUQuotaWithExclusiveCPUs GitRepoVolumeDriver
        HPAConfigurableTolerance HonorPVReclaimPolicy=true InOrderInformers JobBackoffLimitPerIndex=true
        JobSuccessPolicy=true KubeletEnsureSecretPulledImages KubeletPSI
        KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot MatchLabelKeysInPodAffinity=true
        MutableCSINodeAllocatableCount NFTablesProxyMode=true NodeInclusionPolicyInPodTopologySpread=true
        PodObservedGenerationTracking PodTopologyLabelsAdmission PreferSameTrafficDistribution
        RecursiveReadOnlyMounts=true ReduceDefaultCrashLoopBackOffDecay SchedulerPopFromBackoffQ
        ServiceAccountTokenNodeBinding=true ServiceTrafficDistribution=true SidecarContainers=true
        StorageCapacityScoring StrictIPCIDRValidation TopologyAwareHints=true
        WatchFromStorageWithoutResourceVersion=false
    """,
    (34, 34): """
        APIServerTracing=true AnonymousAuthConfigurableEndpoints=true AuthorizeNodeWithSelectors=true
        AuthorizeWithSelectors=true ClearingNominatedNodeNameAfterBinding ConsistentListFromCache=true
        ContainerRestartRules DRAConsumableCapacity DRADeviceBindingConditions DRAExtendedResource
        DRASchedulerFilterTimeout DetectCacheInconsistency EnvFiles HostnameOverride
        InPlacePodVerticalScalingExclusiveMemory JobPodReplacementPolicy=true KubeletCgroupDriverFromCRI=true
        KubeletPodResourcesListUseActivePods KubeletTracing=true MatchLabelKeysInPodTopologySpreadSelectorMerge
        MultiCIDRServiceAllocator=true NodeSwap=true NominatedNodeNameForExpectation OrderedNamespaceDeletion=true
        PodCertificateRequest PodLifecycleSleepAction=true PodLifecycleSleepActionAllowZero=true
        PreventStaticPodAPIReferences RecoverVolumeExpansionFailure=true RelaxedDNSSearchValidation=true
        RelaxedEnvironmentVariableValidation=true RelaxedServiceNameValidation ResilientWatchCacheInitialization=true
        SchedulerAsyncAPICalls SchedulerQueueingHints=true SeparateTaintEvictionController=true
        SizeBasedListCostEstimate StatefulSetSemanticRevisionComparison StreamingCollectionEncodingToJSON=true
        StreamingCollectionEncodingToProtobuf=true StructuredAuthenticationConfiguration=true
        StructuredAuthenticationConfigurationEgressSelector TokenRequestServiceAccountUIDValidation WinDSR=true
        WinOverlay=true
    """,
}
