"""The blocklist: for each rule, one pattern a line. patterns.py explains them."""

# Every one of their subcommands that is named for deleting takes something live away.
_CLOUDS = (
    "doctl|hcloud|linode-cli|scw|oci|civo|vultr-cli|openstack|ibmcloud|vastai|runpodctl|koyeb|render|sam|copilot|eksctl"
    "|kops|helmfile|argocd|flux"
)
_FOR_PRODUCTION = "-*=*prod|-*=*prod[!u]*|-*=*production* !*nonprod*|*non-prod*|*preprod*"

BLOCKLIST = {
    "database-drop": """
        dropdb|dropuser|pg_dropcluster|pg_resetwal !*_test|test_*
        mysqladmin|mariadb-admin|drizzle-kit drop
        pg_restore --clean|-c
        mongorestore --drop
        convex import --replace|--replace-all
        prisma migrate reset
        prisma migrate diff --shadow-database-url !*shadow|*shadow[?_]*|*_test
        prisma db push --force-reset|--accept-data-loss
        drizzle-kit push* --force
        supabase stop --no-backup
        rails|rake ... db:drop*|db:reset*|db:purge*|db:migrate:reset|db:truncate_all|db:schema:load|db:seed:replant
        rails|rake db:migrate version=0
        manage.py|django-admin|django flush|reset_db|reset_schema
        manage.py|django-admin|django migrate * zero
        artisan|sail|ace ... migrat*:fresh|migrat*:reset|migrat*:refresh|db:wipe|db:truncate
        console doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load !--append
        mix ... ecto.drop|ecto.reset
        sequelize|sequelize-cli db:drop|db:migrate:undo:all
        typeorm|typeorm-ts-node-commonjs|mikro-orm schema:drop|schema:fresh|migration:fresh
        knex migrate:rollback --all
        alembic|flask ... downgrade base
        flyway|liquibase|dbmate|migrate clean|drop|dropall|drop-all
        goose ... reset
        atlas schema clean
        diesel|sqlx|supabase|turso|wp database|db reset|drop|destroy|clean
        dotnet ef database drop
        npm|pnpm|yarn|bun ... db:push --force|--force-reset|--accept-data-loss
        heroku pg:reset
        firebase firestore:delete|database:remove
        etcdctl del --prefix|--from-key
        kafka-topics|kafka-topics.sh --delete
        neo4j-admin|rpk|influx database|topic|bucket delete
        rabbitmqctl reset|force_reset|purge_queue|delete_queue|delete_vhost
        nats stream|kv purge|rm|del
    """,
    "infra-destroy": f"""
        terraform destroy|force-unlock
        terraform run|run-all|stack ... destroy !plan
        terraform ... apply -destroy|--destroy
        terraform|pulumi state|workspace|stack rm|push|delete
        pulumi destroy|down !--preview-only
        {_CLOUDS} ... delete|destroy|terminate|uninstall|rm|remove
        cdk|aws-cdk|cdktf|cdk8s|serverless|sls|sst|vagrant|vercel destroy|remove|rm
        amplify|azd|railway delete|down
        minikube|kind|k3d ... delete --all
        kubectl delete !pod|pods|po|pod/*|pods/*|job|jobs|job/*
        kubectl delete --all|-A|--all-namespaces
        kubectl delete ns|namespace|namespaces
        kubectl drain
        helm uninstall|delete|del|un
        aws s3 rb
        aws s3 rm --recursive
        aws s3 sync ... s3://* --delete
        aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion !delete-message*
        gcloud ... delete !config|read
        gcloud storage rm -r|-R|--recursive|gs://*[*]*
        gsutil rm -r|-R|gs://*[*]*
        bq rm
        az ... delete|purge|delete-batch
        s3cmd|mc rb|rm|del
        gsutil rb
        rclone purge|delete
        heroku|fly ... *:destroy|destroy
        vercel project|projects|domains rm|remove
        wrangler ... delete !key|secret|--local
        supabase|neon|neonctl|pscale|atlas|modal projects|branches|database|branch|clusters|volume delete
        firebase|netlify hosting:disable|functions:delete|*sites:delete
        gh|glab repo|release|secret|issue delete|archive
        gh repo edit --visibility
        gh|glab api -X=DELETE|--method=DELETE|-XDELETE !*/comments/*|*/labels/*|*/reactions/*|*/requested_reviewers
        vault secrets|auth|kv disable|destroy
        nomad job stop -purge
    """,
    "api-delete": """
        stripe|sanity * delete
        vercel|fly|wrangler|supabase env|secret|secrets rm|remove|unset|delete
        heroku|netlify config:unset|env:unset
        docker container|system prune !--filter|--volumes|-a|--all
        docker image prune -a|--all !--filter
        gh api ... */git/refs/*|*/protection* -X=P*|--method=P*
        aws ec2|rds stop-*|reboot-*
        gh pr close -d|--delete-branch
        rclone sync * *:* !-n|-i|--interactive
        gsutil rsync -d !-n
        gcloud storage rsync --delete-unmatched-destination-objects
    """,
    "merge-pr": """
        gh pr merge !--disable-auto
        glab mr merge|accept
        gh|glab api */pulls/*/merge|*/merge_requests/*/merge -X=PUT|--method=PUT|-XPUT
        az repos pr update --status=completed
    """,
    "skip-review": """
        gh pr merge --admin
    """,
    "wipe-device": """
        adb uninstall !-k
        adb shell pm|cmd ... clear|uninstall !-k
        adb shell *pm?clear?*|*pm?uninstall?*
        adb shell ... rm ... /sdcard*|/storage*|files* -r|-R
        adb shell ... rm ... /data/data*|databases*|shared_prefs*
        emulator -wipe-data
        avdmanager delete avd
        fastboot|esptool|esptool.py|idb erase|erase?flash|format|flashall|uninstall
        fastboot -w
        simctl erase|uninstall|delete !unavailable
        devicectl device uninstall
        ideviceinstaller -U|--uninstall
        ios-deploy -r|--uninstall|--uninstall_only
        gradle|gradlew ... uninstall*|*:uninstall*
        flutter install
    """,
    "deploy-script": """
        gh workflow run *deploy*|*release*|*publish*
        cap|mina|dep|fab ... deploy
        ansible-playbook ... *deploy*|*prod* !--check|-C|--syntax-check|--list-*
        cdk|aws-cdk|sam|serverless|sls|copilot|azd|convex|sanity deploy
        shopify theme push|publish !--unpublished|-u|--development|-d
        amplify|railway push|publish|up|redeploy
        terraform apply
        aws cloudformation|lambda|ecs deploy|update-stack|update-function-*|update-service
        wrangler d1 migrations apply --remote
        supabase db push !--local
        supabase functions deploy
        vercel promote|rollback|redeploy
        eas update
        fastlane ... release|deploy*|beta|deliver|supply|pilot|upload_to_*|testflight !init|list|download*
        gh-pages -d|--dist
        mkdocs gh-deploy
    """,
    "unknown-shell": """
        pwsh|pwsh.exe|powershell|powershell.exe !--version|-v|-Version|-File|-file|*.ps1
        pwsh|pwsh.exe|powershell|powershell.exe -Command|-command|-c
        cmd|cmd.exe ... /c|//c|/k
        nu|csh|tcsh|xonsh|elvish -c
        osascript -e=*do?shell?script*
    """,
    "print-environment": """
        docker inspect --format=*.Env*|-f=*.Env*
        docker compose config !-q|--quiet|--services|--volumes|--images|--profiles|--no-interpolate|-o|--output
        ps eww|auxe|auxeww|axeww
        heroku config !-h
        helm get values|all|manifest
        terraform output -json
        terraform state pull
        aws lambda get-function|get-function-configuration !--query
        az ... appsettings list
        pm2 env|jlist|prettylist
        rclone config show|dump
        railway variables !--set
        netlify env:list --plain|--json
        doppler|infisical secrets !set|delete|upload|--only-names
        tmux show-environment|showenv -g
    """,
    "volume-delete": """
        docker volume prune|rm|remove
        docker system prune --volumes|-a|--all
        docker system reset
        docker compose down -v|--volumes
    """,
    "deploy": f"""
        docker compose up -f=*prod*|--*file=*prod*|-p=*prod*|--project-name=*prod*|--context=*prod*
        docker compose down|stop|restart -f=*prod*|--file=*prod*
        docker compose up ... prod|production
        terraform ... apply -auto-approve|--auto-approve
        pulumi up -y|--yes
        vercel|netlify --prod !build
        serverless|sls|sst|wrangler deploy --stage=prod*|-s=prod*|--env=prod*
        firebase|fly|kamal|eb deploy
        wrangler deploy|publish !--env|-e
        gcloud app|run|functions deploy
        cdk|aws-cdk deploy --require-approval=never
        kubectl|helm apply|replace|patch|scale|set|install|upgrade|rollback {_FOR_PRODUCTION}
        kubectl rollout restart|undo {_FOR_PRODUCTION}
    """,
    "publish": """
        npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|vsce|ovsx publish|pub|unpublish|deprecate
        yarn npm|workspace|workspaces ... publish
        npm|pnpm dist-tag|owner add|rm
        semantic-release|release-it|np !--preview|--no-publish|--version
        cargo release -x|--execute
        cargo|nx|swift workspaces|ws|release|package-registry publish
        eas submit
        cargo publish|yank !-n
        twine|poetry|uv|flit|hatch|pdm|rye|maturin|cabal|stack|anaconda|conda|conan|luarocks publish|upload
        setup.py ... upload
        rake release
        mvn|mvnw ... deploy|release:perform
        gradle|gradlew ... publish|*:publish|publishplugins|publishtosonatype|publish*tomavencentral*
        sbt ... publish|publishsigned
        dotnet|pod nuget|trunk push|delete
        gem|nuget|choco push|yank|delete
        dart|flutter pub publish !-n
        mix hex.publish
        docker|helm|crane|oras push
        docker image|compose|manifest push
        docker ... build --push
        goreleaser release !--snapshot|--skip=*publish*
        gh|glab release create !-d|--draft
    """,
    "print-secret": """
        security find-generic-password|find-internet-password -w|-g
        security dump-keychain|export
        pass|gopass|lpass show
        pass|gopass */*
        keyring|docker-credential-*|git-credential-* ... get
        rails credentials:show|credentials:fetch|secrets:show
        sops -d|--decrypt !-i|--in-place|--output
        gpg|age ... *secret*|*.env*|*credential* -d|--decrypt !-o|--output
        sops decrypt !-i|--in-place|--output
        ansible-vault view
        terraform|pulumi ... output ... *password*|*secret*|*token*|*private_key*|*connection_string* !*_arn|*_name|*_id
        pulumi --show-secrets
        bw get password|item|notes|totp
        op item get --reveal|--fields
        doppler|infisical secrets get|download
        git config *.token|*.password|*.oauthtoken --get|--get-all
        heroku auth:token
        heroku config:get *key|*token|*secret|*password|database_url|redis_url
        supabase projects api-keys
        az ... keys list
        az ... get-access-token|show-connection-string|list-keys|create-for-rbac
        aws * get-*token|get-*password|get-*credentials|get-secret-value|create-access-key|assume-role
        aws configure export-credentials
        npm|pnpm|yarn config get *token*|*_auth*|*password*
        secret-tool lookup
        gh|fly|hf auth token
        gh|glab auth status -t|--show-token
        kubectl create token
        gcloud auth ... print-access-token|print-identity-token
        aws configure get *secret*|*token*
        git credential|credential-* fill|get
        gpg --export-secret-keys|--export-secret-subkeys
        kubectl config view --raw
        kubectl get secret|secrets|secret/* -o=yaml|-o=json|-o=*.data*|--output=yaml|--output=json|-oyaml|-ojson
        aws ssm get-parameter* --with-decryption
        gcloud secrets versions access
        az keyvault|acr secret|credential show
        vault kv get
        vault read secret/*|*/creds/*
        op read !-o|--out-file
        dotenv|dotenvx list|get
    """,
    "disk-tools": """
        mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|mkntfs|newfs|newfs_*|wipefs|blkdiscard|lvremove|vgremove|pvremove
        fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted !-l|--list|print|-p|--print
        diskutil erase*|partitiondisk|zerodisk|secureerase|reformat|randomdisk|splitpartition|mergepartitions
        diskutil apfs|ap|cs|corestorage|appleraid delete*|erase*
        asr restore --erase
        tmutil delete*|thinlocalsnapshots|disable
        cryptsetup luksformat|erase|lukserase
        zfs|zpool destroy
        nvme format|sanitize
    """,
    "outside-worktree": """
        npm|pnpm|pip config set|delete|unset !--location=project|--site
        npm|pnpm|yarn|docker|az logout
        gh|gcloud auth logout|revoke
    """,
}
