package server

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow/cluster"
)

// Config contains the settings for Open and NewEmbedded. A field with the zero value uses
// its documented default.
type Config struct {
	// DB is the path of the registry's bbolt database file.
	DB string
	// DataRoots lists the directories and s3:// prefixes that callers may read and write.
	DataRoots []string
	// Protected lists files, besides DB, that callers may not read or replace even
	// under a data root. Load adds the config file and the secret files that it names.
	Protected []string
	Tokens    []auth.Token
	Schedules []*pb.Schedule
	Retention Retention
	Limits    Limits
	Spark     cluster.Config
	// Log receives the server's log records. If it is nil, logging is disabled.
	Log *slog.Logger
}

// Retention limits the number of revisions, revisions with sketches, parts and job records
// that the registry retains. Jobs is a total, and the other limits are per key.
type Retention struct {
	Revisions uint32 `yaml:"revisions"`
	Sketches  uint32 `yaml:"sketches"`
	Parts     uint32 `yaml:"parts"`
	Jobs      uint32 `yaml:"jobs"`
}

// Limits sets the maximum numbers of open StreamRows calls, open WatchHotKeys calls, running
// jobs and queued jobs.
type Limits struct {
	Streams     uint32 `yaml:"streams"`
	Watches     uint32 `yaml:"watches"`
	RunningJobs uint32 `yaml:"runningJobs"`
	QueuedJobs  uint32 `yaml:"queuedJobs"`
}

// configFile is the schema of the YAML file that Config.Load decodes.
type configFile struct {
	DataRoots []string     `yaml:"dataRoots"`
	Tokens    []tokenEntry `yaml:"tokens"`
	// Schedules contains pb.Schedule messages in their protobuf JSON form.
	Schedules []map[string]any `yaml:"schedules"`
	Retention Retention        `yaml:"retention"`
	Limits    Limits           `yaml:"limits"`
	Spark     cluster.Config   `yaml:"spark"`
}

type tokenEntry struct {
	Name       string   `yaml:"name"`
	Secret     string   `yaml:"secret"`
	SecretEnv  string   `yaml:"secretEnv"`
	SecretFile string   `yaml:"secretFile"`
	Access     string   `yaml:"access"`
	Prefix     string   `yaml:"prefix"`
	DataRoots  []string `yaml:"dataRoots"`
}

// Load merges the YAML config file at path into c, and adds path to c.Protected.
// docs/operations.md describes the format.
func (c *Config) Load(path string) error {
	if err := c.loadFile(path); err != nil {
		return errcode.Invalid.Errorf("config %s: %w", path, err)
	}
	return nil
}

func (c *Config) loadFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file configFile
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	c.DataRoots = append(c.DataRoots, file.DataRoots...)
	c.Retention = file.Retention
	c.Limits = file.Limits
	c.Spark = cluster.Config{Address: cmp.Or(c.Spark.Address, file.Spark.Address), Allow: append(c.Spark.Allow, file.Spark.Allow...)}
	c.Protected = append(c.Protected, path)
	for _, entry := range file.Tokens {
		if entry.SecretFile != "" {
			c.Protected = append(c.Protected, entry.SecretFile)
		}
		token, err := entry.resolveToken()
		if err != nil {
			return errcode.Invalid.Errorf("token %q: %w", entry.Name, err)
		}
		c.Tokens = append(c.Tokens, token)
	}
	for i, entry := range file.Schedules {
		schedule := new(pb.Schedule)
		text, err := json.Marshal(entry)
		if err == nil {
			err = protojson.Unmarshal(text, schedule)
		}
		if err != nil {
			return errcode.Invalid.Errorf("schedule %d: %w", i+1, err)
		}
		c.Schedules = append(c.Schedules, schedule)
	}
	return nil
}

func (e tokenEntry) resolveToken() (auth.Token, error) {
	token := auth.Token{Name: e.Name, ReadOnly: e.Access == "read-only", Prefix: e.Prefix, DataRoots: e.DataRoots}
	if !token.ReadOnly && e.Access != "read-write" {
		return token, errors.New("access must be read-only or read-write")
	}
	// The concatenation equals Secret, SecretEnv or SecretFile only if the other two fields are
	// empty, so the default case rejects multiple sources.
	switch e.Secret + e.SecretEnv + e.SecretFile {
	case e.Secret:
		token.Secret = e.Secret
	case e.SecretEnv:
		token.Secret = os.Getenv(e.SecretEnv)
	case e.SecretFile:
		secret, err := os.ReadFile(e.SecretFile)
		if err != nil {
			return token, err
		}
		token.Secret = strings.TrimSpace(string(secret))
	default:
		return token, errors.New("set only one of secret, secretEnv and secretFile")
	}
	return token, nil
}

// AddToken adds a read-write token with name and secret, and no table prefix, to c.Tokens.
func (c *Config) AddToken(name, secret string) {
	c.Tokens = append(c.Tokens, auth.Token{Name: name, Secret: secret})
}
