erne_layer(connector/cdc USES database/any)
