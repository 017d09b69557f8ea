apiVersion: v2
name: web
description: A web service behind a load balancer that Terraform owns
version: 0.1.0
