erne_layer(connector/manifest USES connector/file database/postgres)
