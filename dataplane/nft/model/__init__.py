"""What firewall rules mean, and what follows from them for a packet. No I/O."""
