# LiteLLM as ccmux's autoclaw endpoint: it takes Anthropic's Messages API and passes it on to a model in Ollama.
#
#   export LITELLM_MASTER_KEY="sk-$(openssl rand -hex 16)"
#   litellm --config litellm.yaml --host 127.0.0.1 --port 4000
#   ccmux config set autoclaw.url http://127.0.0.1:4000
#   ccmux config set autoclaw.model local-coder
#   ccmux config set autoclaw.authToken "$LITELLM_MASTER_KEY"

model_list:
  - model_name: local-coder
    litellm_params:
      model: ollama_chat/qwen3-coder # any model that can call tools
      api_base: http://127.0.0.1:11434
      num_ctx: 65536 # Claude Code's own prompt overflows Ollama's default context
    model_info:
      supports_function_calling: true

litellm_settings:
  drop_params: true # Claude Code sends some that only Anthropic knows

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
