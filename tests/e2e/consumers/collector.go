// The OpenTelemetry Collector's OTLP receiver, on loopback. It prints each sample that it takes as
// a line of JSON, and ends with its standard input.
//
// Usage: collector HOST:PORT
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
)

func stackOf(dictionary pprofile.ProfilesDictionary, sample pprofile.Sample) []string {
	names := []string{}
	stack := dictionary.StackTable().At(int(sample.StackIndex()))
	for _, index := range stack.LocationIndices().All() {
		for _, line := range dictionary.LocationTable().At(int(index)).Lines().All() {
			function := dictionary.FunctionTable().At(int(line.FunctionIndex()))
			name := dictionary.StringTable().At(int(function.NameStrindex()))
			names = append([]string{name}, names...)
		}
	}
	return names
}

func printProfile(dictionary pprofile.ProfilesDictionary, resource map[string]any, profile pprofile.Profile) error {
	text := func(index int32) string { return dictionary.StringTable().At(int(index)) }
	for _, sample := range profile.Samples().All() {
		attributes := map[string]any{}
		for _, index := range sample.AttributeIndices().All() {
			attribute := dictionary.AttributeTable().At(int(index))
			attributes[text(attribute.KeyStrindex())] = attribute.Value().AsRaw()
		}
		err := json.NewEncoder(os.Stdout).Encode(map[string]any{
			"resource":    resource,
			"type":        text(profile.SampleType().TypeStrindex()),
			"period_type": text(profile.PeriodType().TypeStrindex()),
			"period":      profile.Period(),
			"start_ns":    uint64(profile.Time()),
			"duration_ns": profile.DurationNano(),
			"attributes":  attributes,
			"stack":       stackOf(dictionary, sample),
			"values":      sample.Values().AsRaw(),
			"times":       append([]uint64{}, sample.TimestampsUnixNano().AsRaw()...),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func consume(_ context.Context, profiles pprofile.Profiles) error {
	for _, group := range profiles.ResourceProfiles().All() {
		for _, scope := range group.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				resource := group.Resource().Attributes().AsRaw()
				if err := printProfile(profiles.Dictionary(), resource, profile); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func main() {
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	config := factory.CreateDefaultConfig().(*otlpreceiver.Config)
	config.Protocols.HTTP.GetOrInsertDefault().ServerConfig.NetAddr.Endpoint = os.Args[1]
	next, err := xconsumer.NewProfiles(consume)
	if err != nil {
		log.Fatal(err)
	}
	settings := receivertest.NewNopSettings(factory.Type())
	receiver, err := factory.CreateProfiles(context.Background(), settings, config, next)
	if err == nil {
		err = receiver.Start(context.Background(), componenttest.NewNopHost())
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}
