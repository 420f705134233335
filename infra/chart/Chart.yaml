apiVersion: v2
name: edge-sweeper
description: Runs edge-sweeper's watch beside the hub, with metrics and alerts
version: 0.2.0
appVersion: 0.2.0
