"""Turns the ways in which a call to AWS commonly fails into one line with the way out."""

from mwaa_lab.errors import LabError

SIGN_IN = "Sign in again (for example `aws sso login`), or choose another --profile."
REJECTED = ("InvalidClientTokenId", "UnrecognizedClient", "InvalidAccessKeyId", "SignatureDoesNotMatch")


def explain(error: Exception) -> LabError | None:
    """None for an error that is our own fault, and deserves its traceback."""
    if isinstance(error, LabError):
        return error

    from botocore import exceptions as aws
    from botocore.parsers import ResponseParserError
    from filelock import Timeout

    match error:
        case Timeout():
            return LabError(f"Another mwaa-lab command has held {error.lock_file} for hours. End it first.")
        case aws.NoRegionError():
            return LabError("No AWS region is set. Add --region, for example --region us-east-1.")
        case aws.ProfileNotFound():
            return LabError(f"{error}. `aws configure list-profiles` shows yours.")
        case aws.NoCredentialsError() | aws.PartialCredentialsError():
            return LabError("No AWS credentials were found. Add --profile, or run `aws configure`.")
        case aws.SSOError() | aws.TokenRetrievalError() | aws.CredentialRetrievalError() | aws.LoginError():
            return LabError(f"Your AWS sign-in has expired or failed. {SIGN_IN}")
        case aws.ConnectionError() | aws.HTTPClientError():
            return LabError(f"{error} Check the network and the region or, in local mode, run `mwaa-lab up`.")
        case ResponseParserError():
            return LabError(
                "The reply was not from AWS. Check your proxy, and AWS_ENDPOINT_URL if it is set."
            )
        case aws.BotoCoreError():
            return LabError(str(error))
        case aws.ClientError():
            code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
            if code.startswith(("ExpiredToken", "RequestExpired")):
                return LabError(f"Your AWS credentials have expired. {SIGN_IN}")
            if code.startswith(REJECTED):
                return LabError(f"AWS does not accept your credentials. {SIGN_IN}")
            return LabError(f"AWS refused {error.operation_name} ({code}): {message}")
    return None
