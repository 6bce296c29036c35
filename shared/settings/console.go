package settings

// Console is how `barcast console` is guarded, and where it sends alerts. Each secret is in a file or a variable.
type Console struct {
	ReadOnly    bool   `json:"read_only" help:"let the console show everything, and refuse every command"`
	TokenFile   string `json:"console_token_file" help:"file that holds the token which the console asks for, in place of BARCAST_CONSOLE_TOKEN"`
	WebhookFile string `json:"alert_webhook_file" help:"file that holds the URL to which the console posts alerts, in place of BARCAST_ALERT_WEBHOOK"`
}
