//! The services that store files: S3, ECR and EFS.

use serde_json::json;

use super::kind::Kind;
use super::wire::{Error, Operation, Paging, Read, json_tags, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("s3", "ListBuckets", buckets).at("GET /"),
    Operation::new("s3", "GetBucketTagging", bucket_tags).at("GET /*"),
    Operation::new("ecr", "DescribeRepositories", repositories),
    Operation::new("ecr", "ListTagsForResource", repository_tags),
    Operation::new("elasticfilesystem", "DescribeFileSystems", file_systems)
        .at("GET /2015-02-01/file-systems"),
    Operation::new("elasticfilesystem", "DescribeAccessPoints", access_points)
        .at("GET /2015-02-01/access-points"),
];

fn buckets(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("max-buckets", "continuation-token", 1..=10_000);
    // The region comes only if the request has a parameter.
    let has_parameter = read.input.get(paging.size).is_some();
    let (buckets, token) = read.show_page(Kind::S3Bucket, &paging, |bucket| {
        json!({"Name": bucket.name, "BucketRegion": has_parameter.then_some(&bucket.region)})
    })?;
    Ok(xml(
        &json!({"ListAllMyBucketsResult": {"Buckets": {"Bucket": buckets}, "ContinuationToken": token}}),
    ))
}

fn bucket_tags(read: &Read) -> Result<String, Error> {
    if read.input.get("tagging").is_none() {
        return Err(Error::new(
            403,
            "AccessDenied",
            "The sandbox lists no objects",
        ));
    }
    let bucket = read.subject("Path", Kind::S3Bucket, "NoSuchBucket")?;
    if bucket.region != read.signing_region {
        return Err(Error::new(
            301,
            "PermanentRedirect",
            "The bucket must be addressed in its own region",
        ));
    }
    if bucket.tags.is_empty() {
        return Err(Error::new(404, "NoSuchTagSet", "The TagSet does not exist"));
    }
    Ok(xml(
        &json!({"Tagging": {"TagSet": {"Tag": json_tags(bucket)}}}),
    ))
}

fn repositories(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("maxResults", "nextToken", 1..=1000);
    let (repositories, token) = read.show_page(Kind::EcrRepository, &paging, |repository| {
        json!({"repositoryName": repository.name, "repositoryUri": repository.id, "repositoryArn": repository.made("arn")})
    })?;
    Ok(json!({"repositories": repositories, "nextToken": token}).to_string())
}

fn repository_tags(read: &Read) -> Result<String, Error> {
    let repository = read.by_field(
        "resourceArn",
        Kind::EcrRepository,
        "arn",
        "RepositoryNotFoundException",
    )?;
    Ok(json!({"tags": json_tags(repository)}).to_string())
}

fn file_systems(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxItems", "Marker", 1..=100);
    let (systems, marker) = read.show_page(Kind::FileSystem, &paging, |system| {
        json!({"FileSystemId": system.id, "LifeCycleState": system.state, "Tags": json_tags(system)})
    })?;
    // The reply echoes the request's marker, which a careless client takes for the next one.
    Ok(
        json!({"FileSystems": systems, "Marker": read.input.get("Marker"), "NextMarker": marker})
            .to_string(),
    )
}

fn access_points(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxResults", "NextToken", 1..=100);
    let (points, token) = read.show_page(Kind::AccessPoint, &paging, |point| {
        json!({"AccessPointId": point.id, "FileSystemId": point.made("fileSystemId"), "LifeCycleState": point.state, "Tags": json_tags(point)})
    })?;
    Ok(json!({"AccessPoints": points, "NextToken": token}).to_string())
}
