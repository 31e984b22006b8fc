ENV := tools/env
LAB := tests/lab/lab
# Spares the cores: hosts keep their bytecode, and a waiting Ansible does not look for results 1,000 times a second.
THRIFT := LAB_BYTECODE_CACHE=1 ANSIBLE_INTERNAL_POLL_INTERVAL=0.02
SCENARIOS := $(THRIFT) $(LAB) run pytest -v --tb=short --durations=10 </dev/null
OTHERS_LOG := .lab/others.log
STARTED := $(shell date +%s)
ELAPSED = @echo "make $@ passed in $$(( $$(date +%s) - $(STARTED) )) s"
# Without bytecode, every Ansible worker would compile the collection again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test gate-scenarios gate-others test-all test-vm check lint sanity unit unit-3.9 integration scenario molecule
.PHONY: soak bench generate reference dist clean

demo:
	$(LAB) up cp1 node1 node2
	$(LAB) play boatyard.kube.bootstrap
	$(ENV) python -m tests.scenarios.demo
	$(LAB) play boatyard.kube.export_images

# A cluster leaves about one core idle, on which the other tests run, one at a time.
test:
	$(ENV) true
	$(MAKE) --no-print-directory --jobs=2 --keep-going gate-scenarios gate-others \
		|| { grep -E '^(FAILED|ERROR|make.*Error) ' $(OTHERS_LOG); exit 1; }
	$(LAB) down
	$(ELAPSED)

gate-scenarios:
	$(SCENARIOS) -m "not extended and not soak and not vm" tests/scenarios

gate-others:
	@mkdir -p .lab
	@nice -n 5 $(MAKE) --no-print-directory --jobs=1 integration MARKED="not extended" check >$(OTHERS_LOG) 2>&1; \
		status=$$?; echo; cat $(OTHERS_LOG); exit $$status

test-all:
	$(THRIFT) $(ENV) pytest -q --durations=10 -m extended tests/integration
	$(SCENARIOS) -m extended tests/scenarios
	$(MAKE) --no-print-directory test
	$(ELAPSED)

test-vm:
	$(SCENARIOS) -m vm tests/scenarios
	$(LAB) down
	$(ELAPSED)

check: lint unit unit-3.9 sanity

lint:
	$(ENV) ruff check
	$(ENV) ruff format --check
	$(ENV) mypy -p ansible_collections.boatyard.kube.plugins
	$(ENV) mypy --explicit-package-bases tools tests/lab/*.py
	$(ENV) lint-imports --no-cache
	$(ENV) ansible-lint --offline </dev/null 2>&1

sanity:
	$(ENV) python tools/sanity.py

unit:
	$(ENV) pytest -q tests/unit tests/lab/unit

unit-3.9:
	$(ENV) python -m tests.python39

integration:
	$(THRIFT) $(ENV) pytest -q --durations=10 -m "$(MARKED)" tests/integration/$(S)

scenario:
	@test -n "$(S)" || { echo "Name a file of tests/scenarios: make scenario S=upgrade runs test_upgrade.py"; exit 2; }
	$(SCENARIOS) tests/scenarios/test_$(S).py

molecule:
	@# Molecule would remember an earlier run as prepared, and boot no hosts.
	rm -rf .lab/molecule
	MOLECULE_EPHEMERAL_DIRECTORY="$(CURDIR)/.lab/molecule" \
		$(LAB) run molecule test --scenario-name $(or $(S),default) </dev/null 2>&1

soak:
	SOAK_KILLS=50 $(ENV) pytest -q tests/integration/images/test_interruptions.py
	$(SCENARIOS) -m soak tests/scenarios

bench:
	$(ENV) python -m tests.bench $(B)

generate:
	$(ENV) python tools/role_specs.py
	$(ENV) python tools/variable_reference.py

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
