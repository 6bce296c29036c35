package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

const (
	openTimeout = 20 * time.Second
	// requestTimeout ends a request to a server that has gone silent. No object is large enough to need longer.
	requestTimeout = 2 * time.Minute
)

type s3Store struct {
	client *minio.Client
	bucket string
	// prefix is empty, or ends with a slash.
	prefix string
}

func newS3Client(settings settings.S3Settings) (*minio.Client, error) {
	invalid := fault.Permanent(errors.New("s3-endpoint must be a URL such as https://HOST:PORT, with no credentials"))
	endpoint, err := url.Parse(settings.S3Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.User != nil {
		return nil, invalid
	}
	if endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, invalid
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.MaxConnsPerHost = mostInFlight
	transport.MaxIdleConnsPerHost = mostInFlight
	return minio.New(endpoint.Host, &minio.Options{
		Secure:     secure,
		Transport:  transport,
		Region:     settings.S3Region,
		MaxRetries: 3,
		Creds:      credentials.New(newKeyChain(settings)),
	})
}

// openS3 tries the bucket by listing under the prefix, which is all that some policies allow.
func openS3(ctx context.Context, location string, settings settings.S3Settings) (Store, error) {
	client, err := newS3Client(settings)
	if err != nil {
		return nil, err
	}
	bucket, prefix, _ := strings.Cut(location, "/")
	s := &s3Store{client: client, bucket: bucket, prefix: strings.TrimLeft(path.Clean("/"+prefix)+"/", "/")}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if _, err := s.List(ctx, "probe"); err != nil {
		if response, _ := errors.AsType[minio.ErrorResponse](err); response.Code == minio.NoSuchBucket {
			return nil, fmt.Errorf("s3://%s at %s: there is no such bucket", bucket, client.EndpointURL().Host)
		}
		return nil, fmt.Errorf("the store at %s: %w", client.EndpointURL().Host, err)
	}
	return s, nil
}

// String names the store in messages.
func (s *s3Store) String() string { return "s3://" + path.Join(s.bucket, s.prefix) }

// do makes one request about a key, and gives the action the object's full name.
func (s *s3Store) do(ctx context.Context, key string, action func(ctx context.Context, name string) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := fs.ErrInvalid
	if fs.ValidPath(key) {
		err = action(ctx, s.prefix+key)
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	if err != nil {
		return fmt.Errorf("s3://%s/%s%s: %w", s.bucket, s.prefix, key, err)
	}
	return nil
}

func (s *s3Store) put(ctx context.Context, key string, data []byte, options minio.PutObjectOptions) (Version, error) {
	var info minio.UploadInfo
	err := s.do(ctx, key, func(ctx context.Context, name string) (err error) {
		info, err = s.client.PutObject(ctx, s.bucket, name, bytes.NewReader(data), int64(len(data)), options)
		return err
	})
	return Version(info.ETag), err
}

func (s *s3Store) Put(ctx context.Context, key string, data []byte) error {
	_, err := s.put(ctx, key, data, minio.PutObjectOptions{})
	return err
}

func (s *s3Store) PutIf(ctx context.Context, key string, data []byte, was Version) (Version, error) {
	options := minio.PutObjectOptions{DisableMultipart: true}
	if was == Absent {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(string(was))
	}
	version, err := s.put(ctx, key, data, options)
	if !conditionFailed(err) {
		return version, err
	}
	// The client repeats a request whose answer was lost, and may then have been refused because of its own write.
	stored, version, err := s.GetVersion(ctx, key)
	if UnlessMissing(err) != nil {
		return Absent, err
	}
	if version == Absent || !bytes.Equal(stored, data) {
		return Absent, fmt.Errorf("s3://%s/%s%s: %w", s.bucket, s.prefix, key, ErrChanged)
	}
	return version, nil
}

// conditionFailed knows S3's three refusals: the object has changed, is being written by another, or is gone.
func conditionFailed(err error) bool {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	status := response.StatusCode
	return status == http.StatusPreconditionFailed || status == http.StatusConflict || errors.Is(err, fs.ErrNotExist)
}

func (s *s3Store) Get(ctx context.Context, key string) ([]byte, error) {
	data, _, err := s.GetVersion(ctx, key)
	return data, err
}

// GetVersion takes the ETag for the version.
func (s *s3Store) GetVersion(ctx context.Context, key string) (data []byte, version Version, err error) {
	err = s.do(ctx, key, func(ctx context.Context, name string) error {
		body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, name, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		version = Version(info.ETag)
		data, err = io.ReadAll(body)
		return err
	})
	return data, version, err
}

func (s *s3Store) List(ctx context.Context, folder string) (keys []string, err error) {
	err = s.do(ctx, folder, func(ctx context.Context, name string) error {
		options := minio.ListObjectsOptions{Prefix: name + "/", Recursive: true}
		for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
			if object.Err != nil {
				return object.Err
			}
			// Some stores list an empty folder as if it were an object.
			if !strings.HasSuffix(object.Key, "/") {
				keys = append(keys, strings.TrimPrefix(object.Key, s.prefix))
			}
		}
		return ctx.Err()
	})
	slices.Sort(keys) // A store that keeps real folders lists them in its own order.
	return keys, err
}

// Delete accepts 200 and 404, which some stores answer where AWS answers 204.
func (s *s3Store) Delete(ctx context.Context, key string) error {
	return UnlessMissing(s.do(ctx, key, func(ctx context.Context, name string) error {
		err := s.client.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{})
		if minio.ToErrorResponse(err).StatusCode == http.StatusOK {
			return nil
		}
		return err
	}))
}

// OpenObject streams the object at s3://BUCKET/KEY. It needs no permission to list the bucket.
func OpenObject(ctx context.Context, location string, settings settings.S3Settings) (io.ReadCloser, error) {
	client, err := newS3Client(settings)
	if err != nil {
		return nil, err
	}
	bucket, key, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	body, _, _, err := minio.Core{Client: client}.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", location, client.EndpointURL().Host, err)
	}
	return body, nil
}
