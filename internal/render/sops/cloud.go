package sops

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/kms"

	"github.com/penstock-dev/penstock/internal/fetch/identity"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/lib/panics"
)

// The entries of a decryption Secret that hold a cloud's credentials.
const (
	awsEntry    = "sops.aws-kms"
	azureEntry  = "sops.azure-kv"
	googleEntry = "sops.gcp-kms"
)

// cloudKeys are those entries, read. Each is nil if the Secret lacks it.
type cloudKeys struct {
	aws    *aws.Credentials
	azure  *identity.AzureKey
	google []byte
}

func readCloudKeys(data map[string][]byte) (keys cloudKeys, err error) {
	keys.google = data[googleEntry]
	if content, has := data[awsEntry]; has {
		var file struct {
			ID     string `json:"aws_access_key_id"`
			Secret string `json:"aws_secret_access_key"`
			Token  string `json:"aws_session_token"`
		}
		if !decodes(content, &file) || file.ID == "" || file.Secret == "" {
			return keys, errors.New(awsEntry + " is not YAML with aws_access_key_id and aws_secret_access_key; store both")
		}
		keys.aws = &aws.Credentials{AccessKeyID: file.ID, SecretAccessKey: file.Secret, SessionToken: file.Token}
	}
	if content, has := data[azureEntry]; has {
		var file struct {
			identity.AzureKey

			// These are the names in what az ad sp create-for-rbac prints.
			AppID, Tenant, Password string
		}
		if !decodes(content, &file) || file.ClientID+file.AppID == "" {
			return keys, errors.New(azureEntry + " is not YAML or JSON with a clientId; store tenantId, clientId, and clientSecret or clientCertificate")
		}
		keys.azure = &file.AzureKey
		if file.ClientSecret+file.Certificate == "" && file.AppID != "" {
			keys.azure.TenantID, keys.azure.ClientID, keys.azure.ClientSecret = file.Tenant, file.AppID, file.Password
		}
	}
	return keys, nil
}

// decodes drops the parser's message, which can quote a credential.
func decodes(content []byte, into any) bool {
	return manifest.Unmarshal(content, into) == nil
}

// azureVaults are the only hosts that may see an Azure token.
var azureVaults = regexp.MustCompile(`^https://[a-zA-Z0-9-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)(:443)?/?$`)

// unwrapWithKMS uses the Secret's entry for the key's cloud. With none it uses the Kustomization's own
// account, or else what --sops-controller-credentials allows, or else any other identity that the namespace has.
func (k *Keyring) unwrapWithKMS(ctx context.Context, request *keyservice.DecryptRequest) ([]byte, error) {
	var unwrap func(context.Context, *keyservice.Key, string) ([]byte, error)
	var hasEntry bool
	key := request.GetKey()
	switch {
	case key.GetKmsKey() != nil:
		unwrap, hasEntry = k.unwrapWithAWS, k.cloud.aws != nil
	case key.GetGcpKmsKey() != nil:
		unwrap, hasEntry = k.unwrapWithGoogle, k.cloud.google != nil
	case key.GetAzureKeyvaultKey() != nil:
		if vault := key.GetAzureKeyvaultKey().GetVaultUrl(); !azureVaults.MatchString(vault) {
			return nil, fmt.Errorf("%s is not an Azure Key Vault", vault)
		}
		unwrap, hasEntry = k.unwrapWithAzure, k.cloud.azure != nil
	}
	hasOwn := unwrap != nil && (hasEntry || k.options.Identity.NamesAccount())
	if !hasOwn && k.options.ControllerCredentials {
		return unwrapAsController(ctx, request)
	}
	if unwrap == nil {
		return nil, errors.New("this key service needs the controller's own credentials; allow that with --sops-controller-credentials")
	}
	if !hasOwn && k.options.Identity.Check() != nil {
		return nil, errors.New("a cloud KMS key needs credentials; set spec.decryption.serviceAccountName, store them in the decryption Secret, " +
			"or allow the controller's own with --controller-identity or --sops-controller-credentials")
	}
	dataKey, err := unwrap(ctx, key, string(request.GetCiphertext()))
	if err != nil {
		return nil, &ServiceError{err}
	}
	return dataKey, nil
}

// kmsRegion finds the region in a key's ARN. It becomes part of a host's name.
var kmsRegion = regexp.MustCompile(`^arn:aws[\w-]*:kms:([a-z0-9-]+):[0-9]+:(key|alias)/`)

func (k *Keyring) unwrapWithAWS(ctx context.Context, of *keyservice.Key, wrapped string) ([]byte, error) {
	key := of.GetKmsKey()
	region := kmsRegion.FindStringSubmatch(key.GetArn())
	if region == nil {
		return nil, fmt.Errorf("%q is not the ARN of a KMS key", key.GetArn())
	}
	login := k.cloud.aws
	if login == nil {
		assumed, err := k.options.Identity.AWS(ctx, region[1], "")
		if err != nil {
			return nil, err
		}
		login = &assumed
	}
	encryptionContext := map[string]*string{}
	for name, value := range key.GetContext() {
		encryptionContext[name] = &value
	}
	master := kms.NewMasterKey(key.GetArn(), key.GetRole(), encryptionContext)
	master.EncryptedKey = wrapped
	kms.NewCredentialsProvider(credentials.StaticCredentialsProvider{Value: *login}).ApplyToMasterKey(master)
	return master.DecryptContext(ctx)
}

func (k *Keyring) unwrapWithAzure(ctx context.Context, of *keyservice.Key, wrapped string) ([]byte, error) {
	key := of.GetAzureKeyvaultKey()
	master := azkv.NewMasterKey(strings.TrimSuffix(key.GetVaultUrl(), "/"), key.GetName(), key.GetVersion())
	master.EncryptedKey = wrapped
	azkv.NewTokenCredential(k.options.Identity.Azure(k.cloud.azure)).ApplyToMasterKey(master)
	return master.DecryptContext(ctx)
}

func (k *Keyring) unwrapWithGoogle(ctx context.Context, of *keyservice.Key, wrapped string) ([]byte, error) {
	token, err := k.options.Identity.Google(ctx, k.cloud.google)
	if err != nil {
		return nil, err
	}
	master := gcpkms.NewMasterKeyFromResourceID(of.GetGcpKmsKey().GetResourceId())
	master.EncryptedKey = wrapped
	gcpkms.NewTokenSource(token).ApplyToMasterKey(master)
	gcpkms.UseRESTClient{}.ApplyToMasterKey(master) // one request is not worth a gRPC connection
	return master.DecryptContext(ctx)
}

// unwrapAsController leaves it to the SOPS library to find the process's credentials.
func unwrapAsController(ctx context.Context, request *keyservice.DecryptRequest) ([]byte, error) {
	type answer struct {
		response *keyservice.DecryptResponse
		err      error
	}
	done := make(chan answer, 1)
	go func() { // the library drops the context
		var a answer
		a.err = panics.Catch(func() (err error) {
			a.response, err = keyservice.Server{}.Decrypt(ctx, request)
			return err
		})
		done <- a
	}()
	select {
	case a := <-done:
		if a.err != nil {
			return nil, &ServiceError{a.err}
		}
		return a.response.GetPlaintext(), nil
	case <-ctx.Done():
		return nil, &ServiceError{ctx.Err()}
	}
}
