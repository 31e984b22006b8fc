"""Documentation of the options that several image modules share. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    STORE = r"""
options:
  base_path:
    description:
      - The folder of the store, on the host that the task runs on. An export creates it if it is absent.
      - On the controller, a relative path starts at the folder in which Ansible was started.
      - In S3, the prefix of the store's keys. V(/) is the whole bucket.
    type: str
    required: true
  storage:
    description: The kind of store. The default is a folder.
    type: dict
    suboptions:
      target:
        description: V(FILE), in any case, for a folder, or V(S3). The default is V(FILE).
        type: str
      s3:
        description:
          - The bucket, and how to reach it. Needs boto3 on the host that the task runs on.
          - Without keys or a Secret, the login comes from E(AWS_ACCESS_KEY_ID), E(AWS_SECRET_ACCESS_KEY) and
            E(AWS_SESSION_TOKEN), or from the AWS configuration files. With keys or a Secret, those are never used.
        type: dict
        suboptions:
          bucket:
            description: The name of a bucket that exists. Required for S3.
            type: str
          region:
            description:
              - The bucket's region.
              - The default is E(AWS_REGION), E(AWS_DEFAULT_REGION), that of the profile, then V(us-east-1).
            type: str
            aliases: [aws_region]
          endpoint:
            description: The URL of a service other than AWS, addressed in path style. The default is E(AWS_URL).
            type: str
            aliases: [endpoint_url, aws_endpoint_url]
          access_key:
            description: The access key's id.
            type: str
            aliases: [accessKey, aws_access_key_id, aws_access_key]
          secret_key:
            description: The secret of O(storage.s3.access_key).
            type: str
            aliases: [secretKey, aws_secret_access_key, aws_secret_key]
          session_token:
            description: The token of temporary keys.
            type: str
            aliases: [aws_session_token]
          secret_name:
            description:
              - A Kubernetes Secret that holds the keys, as C(name) or C(namespace/name).
              - Its entries are C(AWS_ACCESS_KEY_ID), C(AWS_SECRET_ACCESS_KEY) and optionally C(AWS_SESSION_TOKEN), or
                C(accessKey) and C(secretKey), in any case and with any separators, or an AWS credentials file under
                C(cloud) or C(credentials).
            type: str
            aliases: [secretName]
          profile:
            description: A profile of the AWS configuration files. The default is E(AWS_PROFILE).
            type: str
            aliases: [aws_profile]
          use_role:
            description:
              - If there is no other login, ask the metadata service for the role of the instance or container.
              - The default is V(false).
            type: bool
            aliases: [useRole]
          role_arn:
            description: The ARN of a role to assume with the login. Its session is renewed as long as the task runs.
            type: str
            aliases: [roleARN]
          sts_endpoint:
            description:
              - The URL at which O(storage.s3.role_arn) is assumed.
              - The default is E(AWS_ENDPOINT_URL_STS), then an O(storage.s3.endpoint) outside AWS, then AWS.
            type: str
          ca_cert:
            description: The CA certificates to trust, as PEM text or a path. The default is E(AWS_CA_BUNDLE).
            type: str
            aliases: [aws_ca_bundle]
          validate_certs:
            description: Verify the service's certificate.
            type: bool
            default: true
          aws_config:
            description: Arguments of botocore's C(Config), such as C(retries), C(read_timeout) or C(proxies).
            type: dict
          server_side_encryption:
            version_added: 0.2.0
            description:
              - How the service encrypts each object that is written. One of V(AES256), V(aws:kms) and V(aws:kms:dsse).
              - The default is V(aws:kms) with O(storage.s3.kms_key_id), and otherwise the bucket's own setting.
            type: str
            aliases: [serverSideEncryption]
          kms_key_id:
            version_added: 0.2.0
            description: The id, ARN or alias of the KMS key for that. The default is the service's own key.
            type: str
            aliases: [kmsKeyId]
"""

    EXPORT = r"""
options:
  export:
    description:
      - The id of the export. The default is the newest good one.
      - If the export is C(FAILED), the images that it did save are restored, with a warning.
    type: str
  name:
    description: Consider only exports with this name. Without it, a store that has several names gives a warning.
    type: str
"""

    AWS = r"""
options:
  aws:
    description:
      - The AWS identity for ECR, and for an S3 store that names no login of its own.
      - The default is whatever boto3 finds on the host that opens the store.
    type: dict
    suboptions:
      access_key:
        description: The id of an access key.
        type: str
      secret_key:
        description: The secret of O(aws.access_key).
        type: str
      session_token:
        description: The token of a temporary key.
        type: str
      profile:
        description: A profile in the AWS configuration of the host that opens the store.
        type: str
"""

    TRANSFER = r"""
options:
  docker_config:
    description:
      - A Docker configuration with logins or helpers, as a path on the task's host, its text or a dictionary.
      - A login in O(registries) comes first.
      - The default is C(config.json) in E(DOCKER_CONFIG) or C(~/.docker), if it exists.
    type: raw
  progress_file:
    description:
      - A path that does not exist yet, at which a line of progress is kept while the module runs.
      - Leave it unset to have the progress printed. Set it to watch a task that runs with C(async).
    type: path
"""

    RETENTION = r"""
options:
  retention:
    description:
      - How many exports to keep. If it is absent, none is removed by count.
      - Backups are counted apart from other exports.
      - A pinned export is never removed. Only O(remove_newest_good) lets the newest good one of a name go.
      - That option also guards the newest copy of an image that a newer export of that name failed to save.
    type: dict
    suboptions:
      max_successful:
        description: The number of COMPLETED exports to keep. The default is V(3).
        type: int
        aliases: [maxSuccessful]
      max_failed:
        description: The number of FAILED exports to keep. The default is V(1).
        type: int
        aliases: [maxFailed]
      by_name:
        version_added: 0.2.0
        description:
          - Count each name apart. An export or a backup then removes only those of its own name, by count and by age.
          - The default is V(false), which counts over all names in the base path.
        type: bool
        aliases: [byName]
  ttl_days_after_finished:
    description: Remove exports that finished this many days ago or more, whatever their number. At least 1.
    type: int
    aliases: [ttlDaysAfterFinished]
  remove_newest_good:
    description:
      - Let retention and TTL remove even the newest good export of a name, and an export with the newest copy of an
        image that has failed since. This can empty the store, though a run never removes the export that it reports.
    type: bool
    default: false
"""

    REGISTRY = r"""
options:
  registries:
    description:
      - How to reach registries. One that is not listed is reached over HTTPS and verified with the system's CAs.
      - Proxies come from E(HTTPS_PROXY), E(HTTP_PROXY) and E(NO_PROXY).
    type: list
    elements: dict
    default: []
    suboptions:
      host:
        description: The registry as image names spell it, with its port if they have one.
        type: str
        required: true
      plain_http:
        description: Use HTTP without TLS.
        type: bool
        default: false
      ca_cert:
        description: CA certificates to trust beside the system's, as PEM text or a path on the task's host.
        type: str
      validate_certs:
        description: Verify the registry's certificate.
        type: bool
        default: true
      client_cert:
        version_added: 0.2.0
        description: A client certificate for mutual TLS, and then its chain, as PEM text or a path on the task's host.
        type: str
      client_key:
        version_added: 0.2.0
        description: The key of O(registries[].client_cert), without a passphrase, as PEM text or a path.
        type: str
      username:
        description: The user to log in as. This login is tried before those of pull secrets.
        type: str
      password:
        description: The password or access token of O(registries[].username).
        type: str
      mirror:
        description:
          - A registry to ask first, as C([https://]host[:port][/prefix]). Images keep their own names in the store.
          - Its TLS settings and its login come from its own entry in this list.
          - The origin is contacted only for what the mirror does not serve.
        type: str
"""

    KUBERNETES = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig, as a path, several paths joined by colons, its text, or a dictionary.
      - The default is E(K8S_AUTH_KUBECONFIG), then E(KUBECONFIG), then C(~/.kube/config).
      - The default is not read if O(host) comes with a login.
    type: raw
  context:
    description: The kubeconfig's context to use instead of its current one.
    type: str
  host:
    description: The URL of the API server.
    type: str
  api_key:
    description: A bearer token for the API server.
    type: str
  username:
    description: The user for HTTP basic authentication with the API server.
    type: str
  password:
    description: The password of O(username).
    type: str
  validate_certs:
    description: Verify the API server's certificate. It is verified unless this or the kubeconfig says otherwise.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the CA certificate of the API server.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate for the API server.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the key of O(client_cert).
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of an HTTP proxy to the API server.
    type: str
  no_proxy:
    description: Hosts, domains and networks, separated by commas, for which O(proxy) is not used.
    type: str
  proxy_headers:
    description: Headers for O(proxy).
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the Proxy-Authorization header.
        type: str
      basic_auth:
        description: C(user:password) for the Authorization header.
        type: str
      user_agent:
        description: The User-Agent header.
        type: str
  persist_config:
    description: Write tokens that an authentication provider renews back to the kubeconfig file.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as.
    type: list
    elements: str
notes:
  - Each Kubernetes option falls back to the environment variable C(K8S_AUTH_) plus its name or alias in capitals, as in
    the kubernetes.core collection. Paths and variables are those of the host that the task runs on.
"""
