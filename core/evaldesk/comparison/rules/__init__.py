"""The gate's rules, one kind a module. Each gives its reasons from the facts."""
