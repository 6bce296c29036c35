apiVersion: v2
name: barcast
description: Calibrated forecasts and risk-limited orders from price bars
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
