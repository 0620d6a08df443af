package schema

import (
	"fmt"
	"slices"
	"time"

	"github.com/unskew/unskew/internal/option"
)

// These constants are used for calendar rebasing. Spark 2, and later versions in the LEGACY
// rebase mode, store a date before 1582-10-15 as a day of the Julian calendar. Spark reads
// such a date as the proleptic Gregorian date with the same year, month and day of the
// month.
const (
	// GregorianStartDay is 1582-10-15, the first day of the Gregorian calendar, in days since
	// the Unix epoch.
	GregorianStartDay = -141427
	// JulianEpochDay is March 1 of the Julian year 0, in days since 1970. Centuries
	// that start on March 1 end with the leap day on which the calendars can differ.
	JulianEpochDay = -719470
	// DaysPerJulianCentury is the number of days in 100 Julian years of 365.25 days each.
	DaysPerJulianCentury = 36525
	// MicrosPerDay is the number of microseconds in 24 hours.
	MicrosPerDay = int64(24 * time.Hour / time.Microsecond)
	// StandardTimeStartMicros is 1900-01-01 00:00 UTC, in microseconds since 1970. Spark's
	// rebasing of an earlier timestamp also depends on the JVM's historical offsets for the
	// writer's time zone.
	StandardTimeStartMicros = -25567 * MicrosPerDay
)

// RebaseDay converts day, in days since 1970, from the hybrid Julian and Gregorian calendar
// to the proleptic Gregorian calendar. The calendars differ by 2 days in century 0. The
// difference changes by 1 day in each century that is not a multiple of 4, because only the
// Julian calendar has a leap day at its start.
func RebaseDay(day int64) int64 {
	if day >= GregorianStartDay {
		return day
	}
	century := divideFloor(day-JulianEpochDay, DaysPerJulianCentury)
	return day + 2 - century + divideFloor(century, 4)
}

// RebaseMicros applies RebaseDay to the date part of micros, a timestamp in microseconds
// since 1970 that was written in UTC.
func RebaseMicros(micros int64) int64 {
	day := divideFloor(micros, MicrosPerDay)
	return micros + (RebaseDay(day)-day)*MicrosPerDay
}

func divideFloor(dividend, divisor int64) int64 {
	quotient := dividend / divisor
	if dividend%divisor < 0 {
		quotient--
	}
	return quotient
}

var utcNames = []string{
	"UTC", "UCT", "GMT", "GMT0", "Greenwich", "Universal", "Zulu", "Z", "+00:00",
	"Etc/UTC", "Etc/UCT", "Etc/GMT", "Etc/GMT0", "Etc/GMT+0", "Etc/GMT-0", "Etc/Greenwich", "Etc/Universal", "Etc/Zulu",
}

// IsUTC reports whether the time zone ID zone is UTC or one of its aliases, such as GMT or
// Etc/Zulu.
func IsUTC(zone string) bool { return slices.Contains(utcNames, zone) }

// FormatJulianZoneError returns the error message for a timestamp of column that is before
// StandardTimeStartMicros, in a file whose Storage.JulianZone is zone.
func FormatJulianZoneError(column, zone string) string {
	return fmt.Sprintf("column %q has a timestamp before 1900 in Spark's legacy calendar and the time zone %.80q, "+
		"which only Spark can convert exactly; read it with %s", column, zone, option.Engine.With("spark"))
}
