# The box itself. The heads, recipes and PLC are in billetscan.yaml.
# The box reads these files when it boots, and then writes STATUS.txt, which lists its network ports.

hostname: billetscan
timezone: UTC # such as Europe/Vienna; for the times that people read

# A port that is not listed asks for an address by DHCP.
# network:
#   - port: enp1s0 # its name, or its MAC address such as 00:11:22:33:44:55
#     address: 192.168.0.20/24 # towards the PLC
#     gateway: 192.168.0.1
#     time_server: 192.168.0.1
#   - port: enp2s0
#     address: 192.168.10.1/24 # towards the heads
#     mtu_bytes: 9000
