package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A webhook takes messages in the form of Slack's incoming webhooks. Its URL is a secret, so no error holds it.
type webhook struct {
	url    string
	client *http.Client
}

// newWebhook is nil where none is set.
func newWebhook(file string) (*webhook, error) {
	address, err := readSecret("BARCAST_ALERT_WEBHOOK", file)
	if err != nil {
		return nil, fmt.Errorf("--alert-webhook-file: %w", err)
	}
	if address == "" {
		return nil, nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("the alert webhook must be a URL that begins with https:// or http://")
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &webhook{address, &http.Client{Timeout: 10 * time.Second, CheckRedirect: stay}}, nil
}

// slackText keeps a user's text from becoming a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type slackMessage struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

func (w *webhook) post(ctx context.Context, text string) error {
	body, err := json.Marshal(slackMessage{Text: slackText.Replace(text)})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered with status %d", response.StatusCode)
	}
	return nil
}

// withoutAddress keeps only the cause of a failed request. With some services, even the host's name is the secret.
func withoutAddress(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the webhook's host was not found: " + lookup.Err)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("the webhook cannot be reached: %w", operation.Err)
	}
	return errors.New("the webhook gave no valid answer in time: check its certificate, and any proxy")
}
