---
- name: Make and remove bootstrap tokens
  hosts: cp1
  gather_facts: false
  become: true
  tasks:
    - name: Have a random token
      boatyard.kube.bootstrap_token:
        description: "workers: $(of) 100% 'café'"
        ttl: 1h
        state: "{{ state | default('present') }}"
    - name: Have a given token
      boatyard.kube.bootstrap_token:
        token: brief1.q7m2x9k4w1z8p5r3
        ttl: "{{ brief_ttl | default('1h') }}"
        state: "{{ state | default('present') }}"
    - name: Hand the random token over
      when: into is defined
      no_log: true
      block:
        - name: Ask for it
          boatyard.kube.bootstrap_token:
            description: "workers: $(of) 100% 'café'"
            return_token: true
          register: minted
        - name: Write it down
          ansible.builtin.copy:
            content: "{{ minted | to_json }}"
            dest: "{{ into }}"
            mode: "0600"
          delegate_to: localhost
          become: false
