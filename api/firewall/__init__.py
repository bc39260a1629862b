"""The firewall's resources: `cluster` and `node` hold the rules of `rule`, which name `addressset`s."""
