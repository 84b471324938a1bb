"""What runs in Lambda. It imports only the standard library, boto3 and PyMySQL."""
