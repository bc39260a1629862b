# Generated for the chart by `make generate`. Do not edit.
apiVersion: v2
name: netsteward
description: Cluster DNS, egress, node firewalls and node-local DNS, in one process
type: application
version: '0.2.0'
appVersion: '0.2.0'
