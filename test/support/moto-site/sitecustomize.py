"""Python runs this before moto_server, whose threads check a write's condition and then write with no lock between.

Two writers of one version would now and then both win, which S3 never allows.
"""

import threading

try:
    from moto.s3.responses import S3Response

    respond = S3Response._key_response
except (ImportError, AttributeError) as error:
    # After any other exception Python would go on without the lock.
    raise SystemExit(f"cannot make moto's conditional writes atomic: {error}")

lock = threading.RLock()


def respond_alone(*args, **kwargs):
    with lock:
        return respond(*args, **kwargs)


S3Response._key_response = respond_alone
