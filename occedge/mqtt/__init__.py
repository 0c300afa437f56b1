"""The MQTT edge: the connection, what is published, and what is listened to."""
