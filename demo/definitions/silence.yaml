id: disk-replacement
policyId: disk-filling
match: {host: us-db-1}
duration: PT8H
comment: A larger disk goes in tonight.
createdBy: on-call
