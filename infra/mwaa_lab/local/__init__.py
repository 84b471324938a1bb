"""Local mode: an AWS emulator on loopback, with a real MySQL and a real Airflow behind it."""
