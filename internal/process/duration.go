package process

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/roomd-dev/roomd/internal/base/words"
)

// Durations makes every duration flag take what a room type's YAML takes.
func Durations() kong.Option {
	return kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("duration")
		if err != nil {
			return err
		}
		// Each flag states its own range, which gives a better error than refusing the sign here would.
		text, negative := strings.CutPrefix(strings.TrimSpace(fmt.Sprint(token.Value)), "-")
		d, err := words.ParseDuration(text)
		if negative {
			d = -d
		}
		target.SetInt(int64(d))
		return err
	}))
}
