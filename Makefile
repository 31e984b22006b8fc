ENV := tools/env
LAB := tests/lab/lab
ALL_SCENARIOS := $(notdir $(patsubst %/molecule.yml,%,$(wildcard extensions/molecule/*/molecule.yml)))
# The longest first, since they run side by side.
LONG := default kubelet control_planes membership recovery upgrade installed
SCENARIOS := $(LONG) $(filter-out $(LONG),$(ALL_SCENARIOS))
SUITES := $(filter-out images __pycache__,$(notdir $(wildcard tests/integration/*))) images
# Spares the cores: hosts keep their bytecode, and a waiting Ansible does not look for results 1,000 times a second.
THRIFT := LAB_BYTECODE_CACHE=1 ANSIBLE_INTERNAL_POLL_INTERVAL=0.02

.PHONY: demo test check lint unit integration soak bench scenario generate reference dist clean
.NOTPARALLEL:

demo:
	$(LAB) up cp1 node1 node2
	$(LAB) play boatyard.kube.bootstrap
	$(ENV) python -m tests.scenarios.demo
	$(LAB) play boatyard.kube.export_images

# The tests of images come last, since their short-lived locks suffer from load.
test:
	$(ENV) python -m tests.scenarios.every $(patsubst %,scenario/%,$(SCENARIOS)) $(patsubst %,integration/%,$(SUITES))
	$(LAB) down

check: lint unit

lint:
	$(ENV) ruff check
	$(ENV) ruff format --check
	$(ENV) mypy -p ansible_collections.boatyard.kube.plugins
	$(ENV) mypy --explicit-package-bases tools tests/lab/*.py
	$(ENV) lint-imports --no-cache
	$(ENV) ansible-lint --offline </dev/null 2>&1

unit:
	$(ENV) pytest -q tests/unit tests/lab/unit

integration:
	$(ENV) pytest -q tests/integration/$(S)

soak:
	SOAK_KILLS=50 $(ENV) pytest -q tests/integration/images/test_interruptions.py
	$(LAB) run pytest -q tests/scenarios/test_interruptions.py </dev/null

bench:
	$(ENV) python -m tests.bench $(B)

scenario:
	@test -n "$(S)" || { echo "Name one: make scenario S=NAME, of $(SCENARIOS)"; exit 2; }
	@# Molecule would remember an earlier run as prepared, and boot no hosts.
	rm -rf .lab/molecule/$(S) .lab/molecule/$(S).log
	$(THRIFT) MOLECULE_EPHEMERAL_DIRECTORY="$(CURDIR)/.lab/molecule/$(S)" \
		$(LAB) run molecule test --scenario-name $(S) </dev/null 2>&1

generate:
	$(ENV) python tools/role_specs.py

reference:
	mkdir -p -m 755 dist/reference
	$(ENV) python -m tests.lab.controllers antsibull-docs collection --use-current --squash-hierarchy \
		--dest-dir dist/reference boatyard.kube </dev/null

dist:
	$(ENV) ansible-galaxy collection build --force --output-path dist </dev/null 2>&1
	$(ENV) python tools/userdata_plugins.py dist/userdata-plugins

clean:
	test ! -e .lab || $(LAB) clean
	$(ENV) --remove
	rm -rf dist .ansible .hypothesis .*_cache
	find . -name __pycache__ -prune -exec rm -rf {} +
