apiVersion: v2
name: service
description: The chart that every service shares
version: 1.0.0
