# The project that the manual's commands find in their folder.
REGISTRY ?= packages.npmjs.org

test:
	test -s data/input.txt

deps:
	curl -fsS https://$(REGISTRY)/widget >widget.dep
