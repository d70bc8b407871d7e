package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// notification is the body that notification-controller takes.
type notification struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata,omitempty"`
	ReportingController string                 `json:"reportingController"`
}

func notify(ctx context.Context, client *http.Client, url string, event *corev1.Event) error {
	n := notification{event.InvolvedObject, "info", event.LastTimestamp, event.Message, event.Reason, event.Annotations, event.Source.Component}
	if event.Type == corev1.EventTypeWarning {
		n.Severity = "error"
	}
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	// 429 is how the receiver drops a repeat.
	if response.StatusCode >= 300 && response.StatusCode != http.StatusTooManyRequests {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}
