"""Prints tests/data/hosts.tsv from botocore's endpoint rules.

A row holds a service, a region, and then the host and signing region of four endpoints: the plain one, FIPS,
dual-stack, and both.
"""

from typing import Any

import botocore.session  # type: ignore[import-untyped, unused-ignore]
from botocore.endpoint_provider import EndpointProvider  # type: ignore[import-untyped, unused-ignore]
from botocore.exceptions import EndpointResolutionError  # type: ignore[import-untyped, unused-ignore]

SERVICES = [
    "acm",
    "amp",
    "cloudfront",
    "cognito-idp",
    "ec2",
    "ecr",
    "efs",
    "eks",
    "elasticache",
    "elbv2",
    "iam",
    "kms",
    "opensearch",
    "rds",
    "route53",
    "s3",
    "secretsmanager",
    "sns",
    "sqs",
    "ssm",
    "wafv2",
]
# One in each partition.
REGIONS = [
    "eu-west-1",
    "cn-north-1",
    "us-gov-east-1",
    "eusc-de-east-1",
    "us-iso-east-1",
    "us-isob-east-1",
    "eu-isoe-west-1",
    "us-isof-south-1",
]


def cell(rules: Any, region: str, fips: bool, dual_stack: bool) -> str:
    try:
        # Only ACM's rules read ServiceType, which tells its API from its ACME endpoint.
        endpoint = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack, ServiceType="ACM")
    except EndpointResolutionError:
        return "-"
    signing_region = endpoint.properties.get("authSchemes", [{}])[0].get("signingRegion", region)
    return f"{endpoint.url.removeprefix('https://')} {signing_region}"


loader = botocore.session.get_session().get_component("data_loader")
for service in SERVICES:
    name = loader.load_service_model(service, "service-2")["metadata"]["serviceId"]
    rules = EndpointProvider(loader.load_service_model(service, "endpoint-rule-set-1"), loader.load_data("partitions"))
    for region in REGIONS:
        cells = [cell(rules, region, fips, dual_stack) for dual_stack in (False, True) for fips in (False, True)]
        print(name, region, *cells, sep="\t")
