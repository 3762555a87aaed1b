erne_layer(connector/jdbc USES database/any)
