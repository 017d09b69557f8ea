//! How each protocol wraps its replies and words its errors.

use serde_json::json;

use crate::http::{Reply, escape};
use crate::support::uuid;

pub struct Error {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Query,
    Ec2,
    Json,
    RestJson,
    RestXml,
    S3,
}

impl Protocol {
    pub fn of(service: &str) -> Self {
        match service {
            "ec2" => Self::Ec2,
            "acm" | "cognito-idp" | "ecr" | "kms" | "secretsmanager" | "sqs" | "ssm" | "wafv2" => {
                Self::Json
            }
            "aps" | "eks" | "elasticfilesystem" | "es" => Self::RestJson,
            "cloudfront" | "route53" => Self::RestXml,
            "s3" => Self::S3,
            _ => Self::Query,
        }
    }

    pub fn reply(self, action: &str, body: &str) -> Reply {
        let id = uuid();
        self.wrap(200, match self {
            Self::Json | Self::RestJson | Self::RestXml | Self::S3 => body.into(),
            Self::Ec2 => format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{action}Response xmlns=\"http://ec2.amazonaws.com/doc/2016-11-15/\">\
                 <requestId>{id}</requestId>{body}</{action}Response>"
            ),
            Self::Query => format!(
                "<{action}Response><{action}Result>{body}</{action}Result>\
                 <ResponseMetadata><RequestId>{id}</RequestId></ResponseMetadata></{action}Response>"
            ),
        })
    }

    pub fn error(
        self,
        Error {
            status,
            code,
            message,
        }: Error,
    ) -> Reply {
        let id = uuid();
        let detail = format!("<Code>{code}</Code><Message>{}</Message>", escape(&message));
        let body = match self {
            Self::Json => json!({"__type": code, "message": message}).to_string(),
            Self::Ec2 => format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
                 <Response><Errors><Error>{detail}</Error></Errors><RequestID>{id}</RequestID></Response>"
            ),
            Self::RestJson => json!({"Message": message}).to_string(),
            Self::S3 => format!("<Error>{detail}<RequestId>{id}</RequestId></Error>"),
            Self::Query | Self::RestXml => format!(
                "<ErrorResponse><Error><Type>Sender</Type>{detail}</Error><RequestId>{id}</RequestId></ErrorResponse>"
            ),
        };
        let reply = self.wrap(status, body);
        if self == Self::RestJson {
            return reply.header("x-amzn-errortype", format!("{code}:http://internal.test/"));
        }
        reply
    }

    fn wrap(self, status: u16, body: String) -> Reply {
        Reply::new(
            status,
            if matches!(self, Self::Json | Self::RestJson) {
                "application/x-amz-json-1.1"
            } else {
                "text/xml"
            },
            body,
        )
    }

    pub fn invalid(self, message: impl Into<String>) -> Error {
        let code = match self {
            Self::Query | Self::RestXml | Self::S3 => "ValidationError",
            Self::Ec2 => "InvalidParameterValue",
            Self::Json | Self::RestJson => "ValidationException",
        };
        Error::new(400, code, message)
    }

    pub fn throttled(self) -> Error {
        match self {
            Self::Query | Self::RestXml | Self::S3 => {
                Error::new(400, "Throttling", "Rate exceeded")
            }
            Self::Ec2 => Error::new(503, "RequestLimitExceeded", "Request limit exceeded."),
            Self::Json | Self::RestJson => Error::new(400, "ThrottlingException", "Rate exceeded"),
        }
    }

    pub fn expired(self) -> Error {
        let message = "The security token included in the request is expired";
        match self {
            Self::Query | Self::RestXml | Self::S3 => Error::new(403, "ExpiredToken", message),
            Self::Ec2 => Error::new(400, "RequestExpired", "Request has expired."),
            Self::Json | Self::RestJson => Error::new(400, "ExpiredTokenException", message),
        }
    }

    pub fn unknown_key(self) -> Error {
        let message = "The security token included in the request is invalid.";
        match self {
            Self::Query | Self::RestXml | Self::S3 => {
                Error::new(403, "InvalidClientTokenId", message)
            }
            Self::Ec2 => Error::new(
                401,
                "AuthFailure",
                "AWS was not able to validate the provided access credentials",
            ),
            Self::Json | Self::RestJson => Error::new(400, "UnrecognizedClientException", message),
        }
    }

    pub fn denied(self, caller: &str, action: &str) -> Error {
        let message = format!("User: {caller} is not authorized to perform: {action}");
        match self {
            Self::Query | Self::RestXml | Self::S3 => Error::new(403, "AccessDenied", message),
            Self::Ec2 => Error::new(403, "UnauthorizedOperation", message),
            Self::Json | Self::RestJson => Error::new(400, "AccessDeniedException", message),
        }
    }
}
