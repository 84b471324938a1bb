"""A private certificate authority that stands in for Amazon's RDS authority."""

from pathlib import Path


def issue(folder: Path) -> Path:
    """Make sure that `folder` has a server certificate for loopback. Returns the CA's certificate."""
    authority_file = folder / "ca.pem"
    if not authority_file.exists():
        import trustme

        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        authority = trustme.CA(organization_name="mwaa-lab local mode")
        server = authority.issue_cert("127.0.0.1", "localhost")
        (folder / "server.pem").touch(mode=0o600)
        server.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        # Written last, so that its presence vouches for both. The CA's own key is thrown away.
        authority.cert_pem.write_to_path(authority_file)
    return authority_file
