"""Creates resources in the moto server on this loopback port, and prints lookups with what they should give."""

import json
import sys
from typing import Any

import boto3  # type: ignore[import-untyped, unused-ignore]

PORT, ROLE, REGION = sys.argv[1:]
ENDPOINT = f"http://127.0.0.1:{int(PORT)}"
TAGS = [{"Key": "app", "Value": "shop"}]
TAG_MAP = {"app": "shop"}
cases: list[tuple[str, str]] = []


def connect(service: str, key: str, secret: str, token: str | None = None) -> Any:
    keys = {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
    return boto3.client(service, region_name=REGION, endpoint_url=ENDPOINT, **keys)


session = connect("sts", "dummy", "dummy").assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]


def client(service: str) -> Any:
    return connect(service, session["AccessKeyId"], session["SecretAccessKey"], session["SessionToken"])


def expect(function: str, value: object, name: str = "shop", tagged: bool = True, **fields: object) -> None:
    cases.append((f"{function}|{name}", str(value)))
    cases.extend((f"{function}|{name}|field={field}", str(text)) for field, text in fields.items())
    if tagged:
        cases.append((f"{function}|{name}|tag:app=shop", str(value)))


def named(resource: str) -> str:
    ec2.create_tags(Resources=[resource], Tags=[*TAGS, {"Key": "Name", "Value": "shop"}])
    return resource


ec2 = client("ec2")
zone = f"{REGION}a"
vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.9.0.0/24")["Subnet"]["SubnetId"]
expect("ami", named(ec2.register_image(Name="shop")["ImageId"]), name="shop|owner=self")
expect("ebsVolume", named(ec2.create_volume(AvailabilityZone=zone, Size=1)["VolumeId"]), zone=zone)
address = ec2.allocate_address(Domain="vpc")
expect("elasticIp", named(address["AllocationId"]), address=address["PublicIp"])
prefix_list = ec2.create_managed_prefix_list(PrefixListName="shop", MaxEntries=1, AddressFamily="IPv4")
expect("prefixList", named(prefix_list["PrefixList"]["PrefixListId"]))
endpoint = ec2.create_vpc_endpoint(
    VpcId=vpc, ServiceName=f"com.amazonaws.{REGION}.ssm", VpcEndpointType="Interface", SubnetIds=[subnet]
)["VpcEndpoint"]
expect("vpcEndpoint", named(endpoint["VpcEndpointId"]), dnsName=endpoint["DnsEntries"][0]["DnsName"])

elb = client("elbv2")
balancer = elb.create_load_balancer(Name="shop", Subnets=[subnet])["LoadBalancers"][0]["LoadBalancerArn"]
reply = {"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "200", "ContentType": "text/plain"}}
listener = elb.create_listener(LoadBalancerArn=balancer, Port=80, Protocol="HTTP", DefaultActions=[reply])
expect("listener", listener["Listeners"][0]["ListenerArn"], name="loadBalancer=shop|port=80", tagged=False)

role = client("iam").create_role(RoleName="shop", Path="/team/", AssumeRolePolicyDocument="{}", Tags=TAGS)["Role"]
expect("iamRole", role["Arn"], arnWithoutPath=role["Arn"].replace("/team", ""))

s3 = client("s3")
for bucket in ["shop", "untagged"]:
    s3.create_bucket(Bucket=bucket, CreateBucketConfiguration={"LocationConstraint": REGION})
s3.put_bucket_tagging(Bucket="shop", Tagging={"TagSet": TAGS})
expect("s3Bucket", "shop", arn="arn:aws:s3:::shop")

repository = client("ecr").create_repository(repositoryName="shop", tags=TAGS)["repository"]
expect("ecrRepository", repository["repositoryUri"], arn=repository["repositoryArn"])

rds = client("rds")
login = {"MasterUsername": "shop", "ManageMasterUserPassword": True, "Tags": TAGS}
instance = rds.create_db_instance(
    DBInstanceIdentifier="shop", DBInstanceClass="db.t3.micro", Engine="postgres", AllocatedStorage=5, **login
)["DBInstance"]
secret_arn = instance["MasterUserSecret"]["SecretArn"]
expect("dbInstance", instance["Endpoint"]["Address"], port=instance["Endpoint"]["Port"], secretArn=secret_arn)
cluster = rds.create_db_cluster(DBClusterIdentifier="shop", Engine="aurora-postgresql", **login)["DBCluster"]
expect("dbCluster", cluster["Endpoint"], readerHost=cluster["ReaderEndpoint"], port=cluster["Port"])

group = client("elasticache").create_replication_group(
    ReplicationGroupId="shop", ReplicationGroupDescription="shop", Engine="redis", NumCacheClusters=2, Tags=TAGS
)["ReplicationGroup"]
cache = group.get("ConfigurationEndpoint") or group["NodeGroups"][0]["PrimaryEndpoint"]
# A lookup by tag lists serverless caches too, and moto has none.
expect("elastiCache", cache["Address"], tagged=False, port=cache["Port"])

domain = client("opensearch").create_domain(DomainName="shop", TagList=TAGS)["DomainStatus"]
expect("openSearchDomain", domain["Endpoint"], arn=domain["ARN"])

expect("secretArn", client("secretsmanager").create_secret(Name="shop", SecretString="x", Tags=TAGS)["ARN"])

kms = client("kms")
key = kms.create_key()["KeyMetadata"]
kms.create_alias(AliasName="alias/shop", TargetKeyId=key["KeyId"])
expect("kmsKey", key["Arn"], tagged=False, id=key["KeyId"])

efs = client("efs")
name_tags = [*TAGS, {"Key": "Name", "Value": "shop"}]
file_system = efs.create_file_system(Tags=name_tags)["FileSystemId"]
expect("fileSystem", file_system)
expect("accessPoint", efs.create_access_point(FileSystemId=file_system, Tags=name_tags)["AccessPointId"])

route53 = client("route53")
hosted_zone = route53.create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]["Id"].split("/")[-1]
route53.change_tags_for_resource(ResourceType="hostedzone", ResourceId=hosted_zone, AddTags=TAGS)
expect("hostedZone", hosted_zone, name="example.com|private=false")

eks = client("eks").create_cluster(name="shop", roleArn=role["Arn"], resourcesVpcConfig={}, tags=TAG_MAP)["cluster"]
issuer = eks["identity"]["oidc"]["issuer"]
expect("eksCluster", eks["endpoint"], oidcIssuer=issuer, certificateAuthority=eks["certificateAuthority"]["data"])

sqs = client("sqs")
queue_url = sqs.create_queue(QueueName="shop", tags=TAG_MAP)["QueueUrl"]
queue_arn = sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
expect("sqsQueue", queue_url.replace(ENDPOINT, f"https://sqs.{REGION}.amazonaws.com"), arn=queue_arn)
expect("snsTopic", client("sns").create_topic(Name="shop", Tags=TAGS)["TopicArn"])

origin = {"Id": "a", "DomainName": "shop.s3.amazonaws.com", "S3OriginConfig": {"OriginAccessIdentity": ""}}
settings = {
    "CallerReference": "1",
    "Aliases": {"Quantity": 1, "Items": ["shop.example.com"]},
    "Origins": {"Quantity": 1, "Items": [origin]},
    "DefaultCacheBehavior": {"TargetOriginId": "a", "ViewerProtocolPolicy": "allow-all"},
    "Comment": "",
    "Enabled": True,
}
distribution = client("cloudfront").create_distribution_with_tags(
    DistributionConfigWithTags={"DistributionConfig": settings, "Tags": {"Items": TAGS}}
)["Distribution"]
expect("distribution", distribution["Id"], name="shop.example.com", dnsName=distribution["DomainName"])

amp = client("amp")
workspace = amp.create_workspace(alias="shop", tags=TAG_MAP)["workspaceId"]
described = amp.describe_workspace(workspaceId=workspace)["workspace"]
expect("prometheusWorkspace", workspace, endpoint=described["prometheusEndpoint"])

# moto has no ListTagsForResource for user pools.
pool = client("cognito-idp").create_user_pool(PoolName="shop")["UserPool"]
expect("userPool", pool["Id"], tagged=False, arn=pool["Arn"])

print(json.dumps(cases))
