"""Python runs this before moto_server. It mends the ways in which moto is not the AWS that the tests need."""

import copy
import os
import threading

try:
    from moto.s3.responses import S3Response

    respond = S3Response._key_response

    # moto runs no function, so a state machine's tasks go to the test's own, on this loopback port.
    if port := os.environ.get("LAMBDA_PORT"):
        # moto needs these two to run a state machine.
        import antlr4
        import jsonpath_ng
        from moto.stepfunctions.models import StateMachine
        from moto.stepfunctions.parser.asl.utils import boto_client

        boto_client.moto_server_port = lambda: port
        # Each execution takes a deep copy of its machine, which fails on the threads of an earlier execution.
        StateMachine.__deepcopy__ = lambda machine, _: copy.copy(machine)
except (ImportError, AttributeError) as error:
    # After any other exception Python would go on with moto as it is.
    raise SystemExit(f"this moto does not suit the tests: {error}")

# moto checks a write's condition and then writes with no lock between, so two writers of one version could both win.
lock = threading.RLock()


def respond_alone(*args, **kwargs):
    with lock:
        return respond(*args, **kwargs)


S3Response._key_response = respond_alone
