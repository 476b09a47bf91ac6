package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/topology"
)

// Database says where sinks connect to. Printing one shows nothing of its DSN.
type Database struct {
	dsn func() string // A function, so that no format verb reaches it.
	config
}

type config struct {
	positions string
	timeout   time.Duration
	configure func(context.Context, *pgx.ConnConfig) error
}

// Option configures a [Database].
type Option func(*config)

// PositionTable names the table that has the sinks' positions, as TABLE or SCHEMA.TABLE.
// The default is weir_positions. Any number of sinks and apps can share one.
func PositionTable(name string) Option { return func(c *config) { c.positions = name } }

// Timeout bounds each attempt to connect or to write a batch, after which the sink connects
// anew. The default is 30 s. A batch that always takes longer is never written.
func Timeout(limit time.Duration) Option { return func(c *config) { c.timeout = limit } }

// BeforeConnect lets fn change the settings of each new connection, as for a password that
// expires. An error from it counts as an outage.
func BeforeConnect(fn func(context.Context, *pgx.ConnConfig) error) Option {
	return func(c *config) { c.configure = fn }
}

// Connect returns the database of a URL or a string of keywords, as libpq takes them. What
// that leaves out comes from the PG* variables and the password file.
//
// The DSN is first looked at when a task opens its sink, so describe, replays and tests need none.
func Connect(dsn string, opts ...Option) Database {
	d := Database{dsn: func() string { return dsn }, config: config{positions: "weir_positions", timeout: 30 * time.Second}}
	for _, opt := range opts {
		opt(&d.config)
	}
	return d
}

func (d Database) check() error {
	if d.dsn == nil {
		return errors.New("it was given a zero Database; get one from postgres.Connect")
	}
	if d.timeout <= 0 {
		return fmt.Errorf("postgres.Timeout is %v; give one above zero", d.timeout)
	}
	_, err := tableName(d.positions)
	return err
}

// The parser's own error quotes the DSN, and can hide a password only where it finds one.
var errDSN = errors.New("the DSN, which is not shown, is invalid or names a file that cannot be read; give postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / ? # % in the password percent-encoded")

func (d Database) parse() (*pgx.ConnConfig, error) {
	dsn := d.dsn()
	if strings.TrimSpace(dsn) == "" {
		return nil, errors.New("the DSN is empty; give postgres.Connect one, or postgres:// to take all from the PG* variables")
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		return nil, errDSN
	}
	// An unescaped password spills into the host or the database, which errors name.
	isURL := strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://")
	if isURL && (strings.Contains(config.Host, "@") || strings.Contains(config.Database, "@") && !strings.Contains(dsn, "%40")) {
		return nil, errDSN
	}
	return config, nil
}

func (d Database) connect(ctx context.Context, task topology.SinkTask) (*pgx.Conn, error) {
	config, err := d.parse()
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], fmt.Sprintf("weir %s %s/%d", task.App, task.Sink, task.Partition))
	if d.configure != nil {
		if err := d.configure(ctx, config); err != nil {
			return nil, unavailable(err)
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		return conn, nil
	}
	// Of the server's answers, only a wrong user, password, database or setting will not pass.
	if code := sqlState(err); code != "" && !passing(code) {
		return nil, fmt.Errorf("%w; check the DSN", err)
	}
	return nil, unavailable(err)
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", topology.ErrSinkUnavailable, err) }

func sqlState(err error) string {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer.Code
	}
	return ""
}

// passing reports whether an SQLSTATE is that of a connection, a conflict, a lack of
// resources, a shutdown, an I/O error, a lock or a server that has become a standby.
func passing(code string) bool {
	return len(code) == 5 && slices.Contains([]string{"08", "40", "53", "57", "58"}, code[:2]) && code != "08P01" ||
		slices.Contains([]string{"55P03", "55006", "25006", "25P03", "25P04"}, code)
}

// unencodable reports whether pgx could not turn a value into its column's type. It tells
// the server so in the middle of a COPY, and hears its own words back as a cancellation.
func unencodable(err error) bool {
	code := sqlState(err)
	return (code == "" || code == "57014") && strings.Contains(err.Error(), " to encode ")
}

// classify marks the errors that a new connection may not have.
func classify(ctx context.Context, conn *pgx.Conn, err error) error {
	if err == nil || errors.Is(err, topology.ErrSinkFenced) || unencodable(err) {
		return err
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	if code := sqlState(err); passing(code) || code == "" && (isNetwork || conn.IsClosed() || ctx.Err() != nil) {
		return unavailable(err)
	}
	return err
}

// tableName splits TABLE or SCHEMA.TABLE. Both are taken as they are spelled.
func tableName(name string) (pgx.Identifier, error) {
	const longest = 63 // The server would cut a longer name, and so use another table.
	parts := strings.Split(name, ".")
	if len(parts) > 2 || slices.ContainsFunc(parts, func(p string) bool { return p == "" || len(p) > longest || strings.Contains(p, "\x00") }) {
		return nil, fmt.Errorf("%.200q is not a table's name; give TABLE or SCHEMA.TABLE without quotes, each of 1 to %d bytes", name, longest)
	}
	return parts, nil
}
