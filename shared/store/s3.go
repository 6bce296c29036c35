package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/barcast/barcast/shared/fault"
)

// S3Settings say where S3 is. Credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or
// from the AWS credentials file. No metadata service is asked unless S3Identity is set.
type S3Settings struct {
	S3Endpoint string `json:"s3_endpoint" default:"https://s3.amazonaws.com" help:"URL of the S3 service"`
	S3Region   string `json:"s3_region" help:"region of the bucket (default: ask the service)"`
	S3Identity bool   `json:"s3_identity" help:"where no keys are given, take them from the cloud: a web identity token, or its metadata service"`
}

type s3Store struct {
	client         *minio.Client
	bucket, prefix string
}

func openS3(ctx context.Context, location string, settings S3Settings) (*s3Store, error) {
	endpoint, err := url.Parse(settings.S3Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.User != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fault.Permanent(errors.New("s3-endpoint must be a URL such as https://HOST:PORT, with no credentials"))
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if settings.S3Identity {
		providers = append(providers, &credentials.IAM{})
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Secure: endpoint.Scheme == "https", Region: settings.S3Region, MaxRetries: 3,
		Creds: credentials.NewChainCredentials(providers),
	})
	if err != nil {
		return nil, err
	}
	bucket, prefix, _ := strings.Cut(location, "/")
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	exists, err := client.BucketExists(ctx, bucket)
	if err == nil && !exists {
		err = errors.New("there is no such bucket")
	}
	if err != nil {
		return nil, fmt.Errorf("s3://%s at %s: %w", bucket, endpoint.Host, err)
	}
	return &s3Store{client, bucket, strings.TrimLeft(path.Clean("/"+prefix)+"/", "/")}, nil
}

// requestTimeout ends a request to a server that has gone silent. No object is large enough to need longer.
const requestTimeout = 2 * time.Minute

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

func (s *s3Store) Put(ctx context.Context, key string, data []byte) error {
	return s.do(ctx, key, func(ctx context.Context, name string) error {
		_, err := s.client.PutObject(ctx, s.bucket, name, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
		return err
	})
}

func (s *s3Store) Get(ctx context.Context, key string) (data []byte, err error) {
	err = s.do(ctx, key, func(ctx context.Context, name string) error {
		object, err := s.client.GetObject(ctx, s.bucket, name, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer object.Close()
		data, err = io.ReadAll(object)
		return err
	})
	return data, err
}

func (s *s3Store) List(ctx context.Context, folder string) (keys []string, err error) {
	err = s.do(ctx, folder, func(ctx context.Context, name string) error {
		for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: name + "/", Recursive: true}) {
			if object.Err != nil {
				return object.Err
			}
			keys = append(keys, strings.TrimPrefix(object.Key, s.prefix))
		}
		return ctx.Err()
	})
	return keys, err
}

func (s *s3Store) Delete(ctx context.Context, key string) error {
	return s.do(ctx, key, func(ctx context.Context, name string) error {
		return s.client.RemoveObject(ctx, s.bucket, name, minio.RemoveObjectOptions{})
	})
}

// OpenObject streams the object at s3://BUCKET/KEY.
func OpenObject(ctx context.Context, location string, settings S3Settings) (io.ReadCloser, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	s, err := openS3(ctx, bucket, settings)
	if err != nil {
		return nil, err
	}
	return s.client.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
}
