package belfry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

func ExampleClient_Publish() {
	client, err := belfry.New("https://example.com/belfry", os.Getenv("BELFRY_API_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.Publish(context.Background(), belfry.Event{
		ID: "order-981-shipped", Type: "order.shipped", Users: []string{"42"},
		Title: "Your order shipped", Data: json.RawMessage(`{"order":981}`),
	})
	if refusal, ok := errors.AsType[*belfry.Error](err); ok {
		log.Fatal(refusal.Reason, refusal.Field)
	}
	fmt.Println(result.Status, err)
}

func ExampleUser_Subscribe() {
	signer := belfry.Signer{Secret: os.Getenv("BELFRY_JWT_SECRET")}
	user, err := belfry.NewUser("https://example.com/belfry", signer.Tokens("", "42", time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(user.Subscribe(context.Background(), belfry.SubscribeOptions{Cursor: "0"}, func(frame belfry.Frame) error {
		if frame.Kind == belfry.KindNotification {
			fmt.Println(frame.Item.Title)
		}
		return nil
	}))
}
