"""Reads and writes key files, by which a server and its clients know each other.

A key file holds one certificate for both ends of a link, its secret, and the authority that signed it.
"""

import hmac
import os
import re
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import import_extra
from kinectviz.util.os_errors import writing_to
from kinectviz.util.text_files import read_text

if TYPE_CHECKING:
    import ssl

_MAX_BYTES = 2**16
_BLOCK = re.compile(r"-----BEGIN ([A-Z ]+)-----([\w+/=\s]+)-----END \1-----")


@dataclass(frozen=True, repr=False)
class Key:
    """The TLS credentials that a server and its clients share: the three PEM blocks of a key file. It has no repr,
    so that the secret stays out of logs.
    """

    authority: str
    certificate: str
    secret: str

    def tls_settings(self) -> dict[str, Any]:
        """Returns Zenoh's settings for mutual TLS: the server and the client must both present this key's
        certificate. Host names are not checked, so either may have any address.
        """
        blocks = {"root_ca_certificate": self.authority}
        for end in ("listen", "connect"):
            blocks |= {f"{end}_certificate": self.certificate, f"{end}_private_key": self.secret}
        encoded = {f"{name}_base64": b64encode(block.encode()).decode() for name, block in blocks.items()}
        return encoded | {"enable_mtls": True, "verify_name_on_connect": False}

    def tls_context(self, is_server: bool) -> "ssl.SSLContext":
        """Returns a context for Python's own TLS, with the same rules as `tls_settings`."""
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(cadata=self.authority)
            with TemporaryDirectory() as folder:  # it reads a secret only from a file; this folder is its owner's
                (path := Path(folder, "key.pem")).write_text(self.certificate + self.secret, encoding="ascii")
                context.load_cert_chain(path)
        except (ssl.SSLError, UnicodeError, TypeError) as error:
            raise KinectVizError(
                "The key file is damaged. Copy it again, or make one with `kinectviz key FILE`."
            ) from error
        return context

    def proof(self, challenge: str) -> str:
        """Returns an answer to a challenge that only a holder of this key can give.

        A server sends this as well as its certificate, because a Zenoh client also accepts a certificate from any
        public authority.
        """
        return hmac.new(self.secret.encode(), challenge.encode(), "sha256").hexdigest()


def read_key(path: Path) -> Key:
    """Returns the key in a file. Raises KinectVizError if the file is not a whole key file."""
    blocks = _BLOCK.findall(read_text(path, _MAX_BYTES))
    if [kind for kind, _ in blocks] != ["CERTIFICATE", "CERTIFICATE", "PRIVATE KEY"]:
        raise KinectVizError(
            f"{path} is not a whole key file. Copy it again, or make one with `kinectviz key FILE`."
        )
    return Key(
        *("\n".join([f"-----BEGIN {kind}-----", *body.split(), f"-----END {kind}-----\n"]) for kind, body in blocks)
    )


def write_key(path: Path) -> None:
    """Makes new TLS credentials for a server and its clients, and writes them to a file that only its owner can
    read.

    The private key of the certificate authority that signs them is discarded, so nothing more can be signed.
    """
    x509, curves, hashes, serialization = (
        import_extra(f"cryptography.{name}", "network")
        for name in (
            "x509",
            "hazmat.primitives.asymmetric.ec",
            "hazmat.primitives.hashes",
            "hazmat.primitives.serialization",
        )
    )
    signer, secret = (curves.generate_private_key(curves.SECP256R1()) for _ in range(2))

    def certificate(name: str, owner: Any) -> bytes:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("kinectviz authority", name))
        # It holds whatever a machine's clock says.
        span = datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
        builder = x509.CertificateBuilder(issuer, subject, owner.public_key(), x509.random_serial_number(), *span)
        builder = builder.add_extension(x509.BasicConstraints(owner is signer, None), critical=True)
        return bytes(builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))

    text = certificate("kinectviz authority", signer) + certificate("kinectviz", secret)
    text += secret.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    if path.exists():
        raise KinectVizError(f"{path} already exists. Choose another name, or delete it to revoke that key.")
    with writing_to(path), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(text)
