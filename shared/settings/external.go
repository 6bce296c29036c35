package settings

// External is code and files from outside that take the place of a model or a policy.
type External struct{}
