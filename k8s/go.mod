module github.com/barcast/barcast/k8s

go 1.26.0
