package settings

// Bus is how to reach NATS. No secret is a setting: each is in a file or a variable.
type Bus struct {
	NATS            string `json:"nats" help:"URLs of the NATS servers (default: nats://127.0.0.1:4222)"`
	User            string `json:"nats_user" help:"user name; the password is in BARCAST_NATS_PASSWORD or in nats-password-file"`
	PasswordFile    string `json:"nats_password_file" help:"file that holds the user's password"`
	Credentials     string `json:"nats_credentials" help:"NATS credentials file, with a JWT and its seed"`
	CA              string `json:"nats_ca" help:"PEM file of the authority that signed the servers' certificates; it makes TLS compulsory"`
	Certificate     string `json:"nats_certificate" help:"PEM file of this client's certificate"`
	Key             string `json:"nats_key" help:"PEM file of that certificate's key"`
	Replicas        int    `json:"replicas" range:"0 5" help:"copies of each new stream, and never fewer than the system has (default: as the system has, or 3 for a new one on a cluster)"`
	StreamMegabytes int    `json:"stream_megabytes" range:"0 1e9" help:"size limit of each new stream, which some NATS accounts require (default: as the system has, or none)"`
}

// S3Settings say where S3 is. Credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or
// from the AWS credentials file. No metadata service is asked unless S3Identity is set.
type S3Settings struct {
	S3Endpoint string `json:"s3_endpoint" default:"https://s3.amazonaws.com" help:"URL of the S3 service"`
	S3Region   string `json:"s3_region" help:"region of the bucket (default: ask the service)"`
	S3Identity bool   `json:"s3_identity" help:"where no keys are given, take them from the cloud: a web identity token, or its metadata service"`
}

// Connection is how a service or a client reaches the system.
type Connection struct {
	Bus
	Store string `json:"store" default:"barcast-data/store" help:"directory, or s3://BUCKET/PREFIX, for checkpoints, snapshots and archives"`
	S3Settings
}

// Server is what `serve` listens on. `serve all` runs a NATS server when it is given none.
type Server struct {
	HTTP    string `json:"http" help:"port on loopback, or HOST:PORT, for /metrics, /livez and /readyz (default: none)"`
	Listen  string `json:"listen" default:"127.0.0.1:4222" help:"address of the built-in NATS server"`
	BusData string `json:"bus_data" default:"barcast-data/bus" help:"directory of the built-in NATS server"`
}

// Flow is how rows travel. It changes no result.
type Flow struct {
	BatchRows int     `json:"batch_rows" default:"4096" range:"1 65536" help:"most rows in a message"`
	Backlog   int     `json:"backlog" default:"32" range:"4 100000" help:"messages that a subject holds before its writer waits"`
	Retention int     `json:"retention" default:"100000" range:"100 1e9" help:"messages that an account's ledger, orders and fills each keep on the bus"`
	Pace      float64 `json:"pace" range:"0 1e9" help:"bars a second at which each series of a replay is sent (default: flat out)"`
}
