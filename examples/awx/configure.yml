---
# First push the execution environment's image, and make the other three credentials under the names in vars.yml.
# Then set CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN, and run this with the variables image, backup_passphrase and
# project_url, which is that of your copy of this folder.
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  vars:
    organization: Default
    cluster: production
    execution_environment: boatyard-ee
  tasks:
    - name: Add a type of credential for the backups' passphrase
      awx.awx.credential_type:
        name: boatyard.kube backup
        kind: cloud
        inputs:
          fields: [{id: passphrase, label: Passphrase, type: string, secret: true}]
          required: [passphrase]
        injectors:
          extra_vars:
            backup_passphrase: !unsafe "{{ passphrase }}"

    - name: Add the passphrase
      awx.awx.credential:
        name: Backup passphrase
        organization: "{{ organization }}"
        credential_type: boatyard.kube backup
        inputs:
          passphrase: "{{ backup_passphrase }}"
      no_log: true

    - name: Add the execution environment
      awx.awx.execution_environment:
        name: "{{ execution_environment }}"
        image: "{{ image }}"

    - name: Add the project
      awx.awx.project:
        name: "{{ cluster }}"
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ project_url }}"
        default_environment: "{{ execution_environment }}"

    - name: Add the inventory
      awx.awx.inventory:
        name: "{{ cluster }}"
        organization: "{{ organization }}"

    - name: Fill it from the project
      awx.awx.inventory_source:
        name: "{{ cluster }}"
        inventory: "{{ cluster }}"
        source: scm
        source_project: "{{ cluster }}"
        source_path: inventory/hosts.yml
        overwrite: true
        update_on_launch: true

    - name: Add the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        project: "{{ cluster }}"
        inventory: "{{ cluster }}"
        playbook: "{{ item.playbook }}"
        credentials: "{{ item.credentials }}"
        ask_limit_on_launch: true
        ask_job_type_on_launch: true
        survey_enabled: "{{ item.survey is defined }}"
        survey_spec: "{{ {'name': '', 'description': '', 'spec': item.survey} if item.survey is defined else omit }}"
      loop: "{{ templates }}"

    - name: Add the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        unified_job_template: "{{ item.name }}"
        rrule: "{{ item.schedule }}"
      loop: "{{ templates | selectattr('schedule', 'defined') }}"
