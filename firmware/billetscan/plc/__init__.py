"""The link to the PLC: register map, alarm queue and Modbus server."""
