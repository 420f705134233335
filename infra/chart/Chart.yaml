apiVersion: v2
name: edge-sweeper
description: Runs edge-sweeper's watch beside the hub, with metrics and alerts
version: 0.1.0
appVersion: 0.1.0
