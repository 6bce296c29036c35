package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/barcast/barcast/shared/settings"
)

// keyChain takes keys from the first provider that has some. minio-go's own chain drops its providers' errors and
// makes an anonymous request, which is then denied for no clear reason. This one reports them.
type keyChain struct {
	providers []credentials.Provider
	current   credentials.Provider
}

func newKeyChain(settings settings.S3Settings) *keyChain {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if settings.S3Identity {
		providers = append(providers, &credentials.IAM{})
	}
	return &keyChain{providers: providers}
}

// RetrieveWithCredContext gives no keys and no error where none are set up, so that a public bucket can be read.
func (c *keyChain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	var failures []error
	for _, provider := range c.providers {
		keys, err := provider.RetrieveWithCredContext(cc)
		switch {
		case err != nil:
			if !isUnconfigured(provider, err) {
				failures = append(failures, err)
			}
		case keys.AccessKeyID != "" && keys.SecretAccessKey != "":
			c.current = provider
			return keys, nil
		case keys.AccessKeyID != "" || keys.SecretAccessKey != "":
			return keys, errors.New("no S3 credentials: set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
	}
	if failures != nil {
		// Only the text is kept, or a missing token file would pass for a missing object.
		return credentials.Value{}, fmt.Errorf("no S3 credentials: %s", errors.Join(failures...).Error())
	}
	return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
}

// isUnconfigured reports whether an error says only that there is no AWS profile, where none was asked for.
func isUnconfigured(provider credentials.Provider, err error) bool {
	if _, isFile := provider.(*credentials.FileAWSCredentials); !isFile || os.Getenv("AWS_PROFILE") != "" {
		return false
	}
	_, homeErr := os.UserHomeDir()
	noDefaultProfile := strings.Contains(err.Error(), `"default" does not exist`)
	return homeErr != nil || noDefaultProfile || errors.Is(err, fs.ErrNotExist)
}

// Retrieve implements credentials.Provider.
func (c *keyChain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

// IsExpired implements credentials.Provider.
func (c *keyChain) IsExpired() bool { return c.current == nil || c.current.IsExpired() }
