package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// limitedS3 lets a client list only under the prefix team/, as a policy can, and answers a deletion with some status.
// It also stands in for the cloud's source of keys, which it refuses, so that no test reaches for a real one.
func limitedS3(t *testing.T, deleteStatus int) settings.S3Settings {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodDelete:
			w.WriteHeader(deleteStatus)
		case strings.HasPrefix(r.URL.Query().Get("prefix"), "team/"):
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL+"/keys")
	return settings.S3Settings{S3Endpoint: server.URL, S3Region: "us-east-1"}
}

func TestAPolicyMayBeLimitedToThePrefix(t *testing.T) {
	s3 := limitedS3(t, http.StatusNoContent)
	Must(store.Open(t.Context(), "s3://bucket/team", s3))(t)
	_, err := store.Open(t.Context(), "s3://bucket/other", s3)
	Fails(t, err, "Access Denied")
}

func TestDeleteAcceptsWhatOtherStoresAnswer(t *testing.T) {
	remove := func(status int) error {
		s := Must(store.Open(t.Context(), "s3://bucket/team", limitedS3(t, status)))(t)
		return s.Delete(t.Context(), "key")
	}
	for _, status := range []int{http.StatusOK, http.StatusNoContent, http.StatusNotFound} {
		Check(t, remove(status))
	}
	Fails(t, remove(http.StatusForbidden), "Access Denied")
}

func TestAFailureToGetCredentialsIsReported(t *testing.T) {
	writeProfiles := func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "credentials")
		Check(t, os.WriteFile(path, []byte(text), 0o600))
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
	}
	cases := map[string]func(*testing.T, *settings.S3Settings){
		"set both AWS_ACCESS_KEY_ID": func(t *testing.T, _ *settings.S3Settings) {
			t.Setenv("AWS_ACCESS_KEY_ID", "id")
		},
		"403 Forbidden": func(_ *testing.T, s *settings.S3Settings) { s.S3Identity = true },
		"no such file":  func(t *testing.T, _ *settings.S3Settings) { t.Setenv("AWS_PROFILE", "work") },
		"partial static credentials": func(t *testing.T, _ *settings.S3Settings) {
			writeProfiles(t, "[default]\naws_access_key_id = id\n")
		},
	}
	for cause, arrange := range cases {
		t.Run(cause, func(t *testing.T) {
			s3 := limitedS3(t, http.StatusNoContent)
			arrange(t, &s3)
			_, err := store.Open(t.Context(), "s3://bucket/team", s3)
			Fails(t, err, "no S3 credentials")
			Fails(t, err, cause)
			if errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v passes for a missing object", err)
			}
		})
	}
	t.Run("profiles that nobody asked for", func(t *testing.T) {
		s3 := limitedS3(t, http.StatusNoContent)
		writeProfiles(t, "[work]\naws_access_key_id = id\n")
		Must(store.Open(t.Context(), "s3://bucket/team", s3))(t)
	})
}
