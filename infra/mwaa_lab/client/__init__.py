"""Talks to a deployment through the AWS APIs, in the same way whether it is local or on AWS."""
